#include "broker/queue/job.h"

#include "proto/rules/job_spec.h"

#define SMALL_SPEC_BYTES (4 * KIB)
#define USUAL_BACKOFF_US (10 * SECOND_US)

static const char *const block_names[] = {"", "dependency", "approval", "time", "concurrency"};

const char *block_name(Block block)
{
    return block_names[block];
}

static Block block_of(const char *name)
{
    Block block = BLOCK_CONCURRENCY;
    while (block > BLOCK_NONE && !g_str_equal(block_names[block], name))
        block--;
    return block;
}

JobName job_name(const Job *job)
{
    return (JobName){job->id, job->tenant->id};
}

guint job_name_hash(const void *name)
{
    return bytes_table_hash(name, sizeof(JobName));
}

gboolean job_name_equal(const void *a, const void *b)
{
    const JobName *left = a;
    const JobName *right = b;
    return left->tenant == right->tenant && uuid_equal(&left->id, &right->id);
}

static Bytes pack(const ProtobufCMessage *message)
{
    Bytes bytes = {.data = g_malloc(protobuf_c_message_get_packed_size(message))};
    bytes.len = protobuf_c_message_pack(message, bytes.data);
    return bytes;
}

static void read_spec(Job *job, const Paddock__JobSpec *spec)
{
    const Paddock__Limits *limits = spec->limits;
    job->is_call = job_spec_is_call(spec);
    job->cores_millionths = job->is_call ? 0 : limits->cores->millionths;
    job->memory_bytes = job->is_call ? 0 : limits->memory->bytes;
    job->has_secrets = spec->n_secrets + spec->n_routes > 0;
    job->account.limit = amount_of(limits->cost, 0);
    job->tokens.limit = limits->tokens ? limits->tokens->value : ACCOUNT_UNLIMITED;
    job->has_webhook = *spec->webhook;
    job->has_conversation = *spec->conversation;
    job->has_parents = spec->n_after > 0;
    job->has_start = spec->lineage && (spec->lineage->start || *spec->lineage->workspace);
    job->is_replay = spec->lineage && spec->lineage->replay;
    job->most_failures = spec->retry && spec->retry->attempts ? spec->retry->attempts->value : 1;
    job->backoff_us =
        spec->retry && spec->retry->backoff ? spec->retry->backoff->micros : USUAL_BACKOFF_US;
    job->call_limit = limits->calls ? limits->calls->value : INT64_MAX;
}

/* A worker holds several copies of a call's body. */
static int64_t call_memory_class(size_t spec_bytes)
{
    return MAX(INT64_C(4) << g_bit_storage(spec_bytes), 256 * KIB);
}

int64_t call_usage_tokens(const CallUsage *usage)
{
    return usage->input + usage->cache_read + usage->cache_write + usage->output;
}

CallUsage call_usage_take(Row *row)
{
    CallUsage usage;
    usage.input = take_int(row);
    usage.cache_read = take_int(row);
    usage.cache_write = take_int(row);
    usage.output = take_int(row);
    usage.calls = take_int(row);
    return usage;
}

void job_add_usage(Job *job, CallUsage usage)
{
    job->usage.input += usage.input;
    job->usage.cache_read += usage.cache_read;
    job->usage.cache_write += usage.cache_write;
    job->usage.output += usage.output;
    job->usage.calls += usage.calls;
    job->tokens.spent += call_usage_tokens(&usage);
}

Job *job_new(Tenant *tenant, const Uuid *id, const Paddock__JobSpec *spec)
{
    Job *job = g_new0(Job, 1);
    job->id = *id;
    job->tenant = tenant;
    job->spec = pack(&spec->base);
    if (job->spec.len > SMALL_SPEC_BYTES) {
        g_autoptr(Arena) arena = arena_new();
        job->brief = pack(&job_spec_brief(arena, spec)->base);
    }
    job->position.rank = -(int64_t)spec->priority;
    job->run_at_us = spec->run_at ? spec->run_at->micros : 0;
    if (spec->concurrency) {
        job->gate = vault_hash(&tenant->vault, spec->concurrency->key);
        job->gate_max = spec->concurrency->max ? spec->concurrency->max->value : 1;
    }
    read_spec(job, spec);
    job->pool = g_strconcat(*spec->pool ? spec->pool : DEFAULT_POOL,
                            job->is_call ? CALL_POOL_SUFFIX : NULL, NULL);
    job->memory_class =
        job->is_call ? call_memory_class(job->spec.len) : memory_class_of(job->memory_bytes);
    return job;
}

/* Damage to one job's row fails that job; it must not keep the broker from starting. */
static Bytes take_decrypted(const Job *job, PlaceKind kind, Arena *arena, Row *row)
{
    Error ignored;
    Bytes plain = {0};
    Bytes encrypted = take_bytes(row);
    if (encrypted.len == 0 || !vault_decrypt(&job->tenant->vault, arena, (Place){kind, job->id},
                                             encrypted, &plain, &ignored))
        return (Bytes){0};
    return (Bytes){plain.len, g_memdup2(plain.data, plain.len)};
}

Job *job_from_row(const Directory *directory, Row *row)
{
    Tenant *tenant = directory_tenant_at(directory, take_int(row));
    if (!tenant)
        return NULL;

    g_autoptr(Arena) arena = arena_new();
    Job *job = g_new0(Job, 1);
    job->tenant = tenant;
    job->id = take_uuid(row);
    job->position.created_at_us = take_time(row);
    job->has_key = !row_peek_null(row);
    job->key_hash = take_uuid(row);
    job->digest = take_uuid(row);
    job->has_batch = !row_peek_null(row);
    job->batch_id = take_uuid(row);
    job->batch_place = take_int(row);
    job->brief = take_decrypted(job, PLACE_BRIEF, arena, row);
    job->spec = take_decrypted(job, PLACE_SPEC, arena, row);
    job->has_queue_row = !row_peek_null(row);
    job->pool = g_strdup(take_text(row));
    job->memory_class = take_int(row);
    job->position.rank = take_int(row);
    job->losses = (uint32_t)take_int(row);
    job->failures = (uint32_t)take_int(row);
    job->blocked = block_of(take_text(row));
    job->run_at_us = take_time(row);
    job->gate = take_uuid(row);
    job->gate_max = take_int(row);
    job->parents_left = take_int(row);
    job->has_children = take_int(row);
    job->approved = take_int(row);
    job->state = take_enum(row, &paddock__job__state__descriptor);
    job->reason = take_enum(row, &paddock__ending__reason__descriptor);
    job->attempts = (uint32_t)take_int(row);
    job->account.spent = take_money(row);
    job->used.cpu_us = take_int(row);
    job->used.wall_us = take_int(row);
    job->peak_memory_bytes = take_int(row);
    job_add_usage(job, call_usage_take(row));
    job->started_at_us = take_time(row);
    job->finished_at_us = take_time(row);
    job->result = take_decrypted(job, PLACE_RESULT, arena, row);
    job->delivery = take_enum(row, &paddock__job__delivery__descriptor);

    Error ignored;
    Paddock__JobSpec *spec = NULL;
    if (job->has_queue_row && job_brief(job, arena, &spec, &ignored))
        read_spec(job, spec);
    return job;
}

void job_take_spec(Job *job, Row *row)
{
    g_autoptr(Arena) arena = arena_new();
    Bytes large = take_decrypted(job, PLACE_SPEC, arena, row);
    if (job->spec.len == 0 && job->brief.len > 0)
        job->spec = large;
    else
        g_free(large.data);
}

void job_shed_spec(Job *job)
{
    if (job->brief.len > 0) {
        g_clear_pointer(&job->spec.data, g_free);
        job->spec.len = 0;
    }
}

void attempt_free(Attempt *attempt)
{
    g_clear_pointer(&attempt->calls, g_hash_table_unref);
    g_clear_pointer(&attempt->blobs, g_hash_table_unref);
    arena_free(attempt->arena);
    g_free(attempt);
}

void job_free(Job *job)
{
    g_clear_pointer(&job->attempt, attempt_free);
    g_free(job->spec.data);
    g_free(job->brief.data);
    g_free(job->result.data);
    g_free(job->pool);
    g_free(job);
}

void job_set_state(Job *job, JobState next)
{
    g_assert(state_may_follow(job->state, next));
    job->state = next;
}

void job_keep_result(Job *job, const Paddock__Result *result)
{
    g_free(job->result.data);
    job->result = result ? pack(&result->base) : (Bytes){0};
}

bool job_spec(const Job *job, Arena *arena, Paddock__JobSpec **ret_spec, Error *err)
{
    if (job->spec.len == 0)
        return error_set(err, ERROR_INTERNAL, "the job's spec is damaged in the database");
    return job_spec_unpack(arena, job->spec, ret_spec, err);
}

bool job_brief(const Job *job, Arena *arena, Paddock__JobSpec **ret_spec, Error *err)
{
    return job->brief.len > 0 ? job_spec_unpack(arena, job->brief, ret_spec, err)
                              : job_spec(job, arena, ret_spec, err);
}

bool job_result(const Job *job, Arena *arena, Paddock__Result **ret_result, Error *err)
{
    if (job->result.len == 0)
        return error_set(err, ERROR_INTERNAL, "the job's result is damaged in the database");
    return message_unpack(arena, &paddock__result__descriptor, job->result, ret_result, err);
}

bool job_content(const Job *job, Arena *arena, Paddock__Result **ret_result, Error *err)
{
    return job_result(job, arena, ret_result, err) &&
           (!(*ret_result)->removed_at ||
            error_set(err, ERROR_NOT_FOUND,
                      "the content of job %s was removed on %s, under its tenant's retention",
                      uuid_format(&job->id).text,
                      day_format((int32_t)((*ret_result)->removed_at->micros / DAY_US)).text));
}

Payers job_payers(Job *job, int32_t today)
{
    budget_roll(&job->tenant->budget, today);
    g_hash_table_add(job->tenant->directory->spenders, job->tenant);
    return (Payers){&job->account, &job->tenant->budget, job->batch ? &job->batch->account : NULL};
}

Compute job_new_compute(const Job *job, int32_t today)
{
    return (Compute){.prices = job->tenant->directory->prices,
                     .cores_millionths = job->cores_millionths,
                     .memory_bytes = job->memory_bytes,
                     .day = today};
}

Uuid job_blob(const Job *job, uint32_t attempt, uint32_t index)
{
    struct {
        Uuid job;
        uint32_t attempt, index;
    } name = {job->id, g_htonl(attempt), g_htonl(index)};
    return uuid_derive(NULL, &name, sizeof name);
}

int64_t memory_class_of(int64_t bytes)
{
    int64_t step = INT64_C(1) << MAX((int)g_bit_storage(bytes) - 4, 0);
    return (bytes + step - 1) / step * step;
}

int position_compare(Position a, Position b)
{
    if (a.rank != b.rank)
        return a.rank < b.rank ? -1 : 1;
    return (a.created_at_us > b.created_at_us) - (a.created_at_us < b.created_at_us);
}
