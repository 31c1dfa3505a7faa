/* Checkpoints that no honest worker would make, restored by a real one. */
#include "proto/rules/bounds.h"
#include "tests/support/puppet.h"

TestSuite(hostile_checkpoint, .timeout = 300);

/* Leaves a finished job under the key `name`, with that archive as its checkpoint. */
static void plant(const Theatre *theatre, Puppet *puppet, const char *name)
{
    stack_ok(theatre->stack, "python3 " SOURCE_DIR "/tests/e2e/checkpoint/hostile.py %s >archive",
             name);
    g_autofree char *archive = NULL;
    size_t size = 0;
    cr_assert(g_file_get_contents(stack_path(theatre->stack, "archive"), &archive, &size, NULL));
    caller_submit(theatre->admin, "acme", "{'command': 'true', 'key': '%s'}", name);
    Held *held = puppet_next(puppet);

    Paddock__OutputPutRequest put = PADDOCK__OUTPUT_PUT_REQUEST__INIT;
    put.worker = &puppet->identity;
    put.lease = held->lease->grant->lease;
    put.blob_index = CHECKPOINT_BLOBS;
    for (size_t done = 0; done < size; done += put.data.len, put.chunk++) {
        Error err;
        put.data = (Bytes){MIN(size - done, BLOB_CHUNK_BYTES), (uint8_t *)archive + done};
        cr_assert(caller_send(puppet->caller, OP_OUTPUT_PUT, NULL, &put, &err), "%s", err.message);
    }
    caller_assert_ok(puppet_try(puppet, held, OP_CHECKPOINT_SAVE,
                                "'blob_index': %u, 'size': %zu, 'cause': 'end'", CHECKPOINT_BLOBS,
                                size));
    puppet_succeed(puppet, held);
}

static json_object *start_from(const Theatre *theatre, Puppet *puppet, const char *name,
                               const char *script)
{
    plant(theatre, puppet, name);
    const char *id = caller_submit(theatre->admin, "acme",
                                   "{'command': '%s', 'workspace': '%s', 'pool': 'real', "
                                   "'limits': {'disk': '8MiB', 'memory': '64MiB'}}",
                                   script, name);
    return caller_ok(theatre->admin, OP_GET, NULL, "{'id': '%s', 'wait': '2m'}", id);
}

Test(hostile_checkpoint, each_ends_its_job_with_the_cause_and_the_worker_goes_on)
{
    static const char *const cases[][3] = {
        {"parent", "start_failed", "\"..\" part"},
        {"absolute", "start_failed", "is absolute"},
        {"through-symlink", "start_failed", "entry 2: its path leads through a symbolic link"},
        {"onto-symlink", "start_failed", "entry 2: its path is taken"},
        {"link-out", "start_failed", "\"..\" part"},
        {"link-through", "start_failed", "entry 2: its path leads through a symbolic link"},
        {"link-with-data", "start_failed", "not a file, a folder or a plain link"},
        {"device", "start_failed", "not a file, a folder or a plain link"},
        {"deep", "start_failed", "256 folders deep"},
        {"long", "start_failed", "longer than 4000 bytes"},
        {"vast-hole", "start_failed", "holes included"},
        {"endless-map", "start_failed", "expands to far more"},
        {"data-past-end", "start_failed", "past its end"},
        {"many", "disk_limit", "limits.disk"},
        {"endless", "start_failed", "more than 1000000 files"},
        {"giant", "disk_limit", "limits.disk"},
        {"padding", "start_failed", "expands to far more"},
        {"window", "start_failed", "too much memory"},
        {"cut", "start_failed", "cut short"},
        {"corrupt", "start_failed", "checksum"},
        {"not-zstd", "start_failed", "cannot be decompressed"},
    };
    g_auto(Theatre) theatre = theatre_open("PADDOCK_LEASE=5m");
    g_autoptr(Puppet) puppet = puppet_start(&theatre, 1);
    stack_start_worker(theatre.stack, "--pool real");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_object *job = start_from(&theatre, puppet, cases[i][0], "echo ran");
        cr_expect(g_str_equal(json_at(job, "/reason"), cases[i][1]) &&
                      strstr(json_at(job, "/message"), cases[i][2]) && !*json_at(job, "/stdout"),
                  "%s: %s", cases[i][0], tree_text(job));
    }
    assert_json(
        start_from(&theatre, puppet, "tamed", "stat -c %a:%U suid; stat -c %s:%b f; readlink out"),
        "/stdout", "755:job\n1099511627776:8\n/etc\n");
}
