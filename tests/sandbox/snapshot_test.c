#include <sys/socket.h>
#include <unistd.h>

#include "tests/sandbox/rig.h"
#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/item.h"

RIG_SUITE(snapshot);

#define TICKING "echo up; while :; do echo >>ticks; echo tick; sleep 0.01; done"

static void on_taken(void *context, int reader)
{
    cr_assert_geq(reader, 0);
    *(int *)context = reader;
}

static int snapshot(Job *job)
{
    int reader = -1;
    sandbox_snapshot(job->sandbox, on_taken, &reader);
    while (reader < 0 && !job->status->has_ended)
        rig_turn(job->rig);
    rig_turn(job->rig);
    return reader;
}

/* Lines of "kind path mode size", without the data. Free it. */
static char *ask(int reader, ItemKind request)
{
    static Item item;
    static char data[ITEM_DATA_MAX];
    AUTO_FCLOSE FILE *items = fdopen(dup(reader), "r");
    cr_assert(descriptor_write_all(reader, &(ItemHeader){request}, sizeof(ItemHeader)));
    GString *lines = g_string_new("");
    for (const ItemHeader *header = &item.header;;) {
        cr_assert(item_read(items, &item));
        if (header->kind == ITEM_END)
            return g_string_free(lines, false);
        if (header->kind == ITEM_DATA)
            cr_assert(item_read_bytes(items, data, header->size));
        else
            g_string_append_printf(lines, "%d %s %o %ld\n", header->kind, item.path, header->mode,
                                   header->size);
    }
}

static void expect_stillness(Job *job)
{
    rig_survey(job->rig);
    SandboxUsage before = job->status->usage;
    size_t printed = job->out->len;
    for (int i = 0; i < 100; i++)
        rig_turn(job->rig);
    rig_survey(job->rig);
    cr_expect_eq(job->out->len, printed);
    cr_expect_eq(job->status->usage.wall_us, before.wall_us);
}

static void await_tick(Job *job)
{
    g_string_truncate(job->out, 0);
    job_await_output(job, "tick");
}

Test(snapshot, the_job_and_its_clock_stand_still_until_the_reader_is_closed)
{
    g_autoptr(Rig) rig = rig_open(NULL);
    Job *job = job_start(rig, (JobPlan){TICKING});
    await_tick(job);

    for (int round = 0; round < 2; round++) {
        int reader = snapshot(job);
        g_autofree char *first = ask(reader, ITEM_ASK_ALL);
        sandbox_renew(job->sandbox, (Permit){INT64_MAX, INT64_MAX});
        expect_stillness(job);
        g_autofree char *second = ask(reader, ITEM_ASK_ALL);
        cr_expect(g_str_has_prefix(first, "2 ticks 644 "), "%s", first);
        cr_expect_str_eq(first, second);
        descriptor_close(&reader);
    }
    await_tick(job);
    cr_expect_eq(rig->freezes, 0);
}

Test(snapshot, a_job_whose_lease_runs_out_meanwhile_stays_frozen)
{
    g_autoptr(Rig) rig = rig_open(NULL);
    Job *job = job_start(rig, (JobPlan){TICKING});
    await_tick(job);
    int reader = snapshot(job);

    sandbox_renew(job->sandbox, (Permit){1, INT64_MAX});
    rig_survey(rig);
    descriptor_close(&reader);

    expect_stillness(job);
    sandbox_renew(job->sandbox, (Permit){INT64_MAX, INT64_MAX});
    await_tick(job);
}

Test(snapshot, a_job_that_is_terminated_meanwhile_gets_its_grace_and_the_reader_ends)
{
    g_autoptr(Rig) rig = rig_open(NULL);
    Job *job = job_start(rig, (JobPlan){"trap 'echo tidied; exit' TERM; " TICKING});
    await_tick(job);
    AUTO_CLOSE int reader = snapshot(job);

    sandbox_terminate(job->sandbox);

    job_await_output(job, "tidied");
    job_expect_end(job_await_end(job), END_ORDERED);
    cr_expect_eq(recv(reader, &(char){0}, 1, 0), 0);
}

Test(snapshot, files_can_be_read_after_a_kill_and_are_not_changed_by_that)
{
    g_autoptr(Rig) rig = rig_open(NULL);
    Job *job =
        job_start(rig, (JobPlan){"mkdir d; echo hi >d/f; mkfifo p; chmod 0 d/f d .; echo up; "
                                 "sleep 100",
                                 .outputs = "d"});
    job_await_output(job, "up");
    AUTO_CLOSE int live = snapshot(job);

    sandbox_kill(job->sandbox);

    g_autofree char *harvest = job_harvest(job_await_end(job));
    AUTO_CLOSE int last = sandbox_take_reader(job->sandbox);
    g_autofree char *from_live = ask(live, ITEM_ASK_ALL);
    g_autofree char *from_last = ask(last, ITEM_ASK_ALL);
    cr_expect_str_eq(harvest, "d/f 3\n");
    cr_expect_str_eq(from_live, "1 d 0 60\n2 d/f 0 3\n");
    cr_expect_str_eq(from_last, from_live);
}

Test(snapshot, a_job_that_leaves_no_files_has_no_reader)
{
    g_autoptr(Rig) rig = rig_open(NULL);
    Job *job = job_run(rig, "touch f /tmp/f; rm f");

    cr_expect_eq(job->status->workspace, WORKSPACE_EMPTY);
    cr_expect_eq(sandbox_take_reader(job->sandbox), -1);
}
