#include "broker/queue/rows.h"

#include "proto/rules/job_spec.h"

static Parameters *add_row(Commit *commit, Query query, const Job *job)
{
    Parameters *row = commit_add(commit, query);
    put_uuid(row, &job->id);
    put_int(row, job->tenant->id);
    return row;
}

static void put_encrypted(Parameters *row, Commit *commit, const Job *job, PlaceKind kind,
                          Bytes plain)
{
    Bytes encrypted = {0};
    if (plain.len > 0)
        encrypted =
            vault_encrypt(&job->tenant->vault, commit->arena, (Place){kind, job->id}, plain);
    put_bytes(row, encrypted.data, encrypted.len);
}

static void put_run_time(Parameters *row, RunTime time)
{
    put_int(row, time.cpu_us);
    put_int(row, time.wall_us);
}

static RunTime take_run_time(Row *row)
{
    int64_t cpu_us = take_int(row);
    return (RunTime){cpu_us, take_int(row)};
}

static void put_tokens(Parameters *row, const CallUsage *usage)
{
    put_int(row, usage->input);
    put_int(row, usage->cache_read);
    put_int(row, usage->cache_write);
    put_int(row, usage->output);
}

static void add_tags(Commit *commit, const Job *job, const Paddock__JobSpec *spec)
{
    Parameters *row = add_row(commit, QUERY_JOB_TAG_INSERT, job);
    put_time(row, job->position.created_at_us);
    put_text(row, spec->user);
    put_labels(row, spec->labels, spec->n_labels);
}

void rows_add_need(Commit *commit, const Job *job, const char *needed)
{
    if (!*needed)
        return;
    Uuid id = uuid_of(needed);
    put_uuid(add_row(commit, QUERY_JOB_NEED_INSERT, job), &id);
}

void rows_add_job(Commit *commit, const Job *job, const Paddock__JobSpec *spec)
{
    Parameters *row = add_row(commit, QUERY_JOB_INSERT, job);
    put_time(row, job->position.created_at_us);
    put_uuid(row, job->has_key ? &job->key_hash : NULL);
    put_uuid(row, &job->digest);
    put_uuid(row, job->has_batch ? &job->batch_id : NULL);
    put_int(row, job->batch_place);
    put_encrypted(row, commit, job, PLACE_BRIEF, job->brief);
    put_encrypted(row, commit, job, PLACE_SPEC, job->spec);
    if (*spec->user || spec->n_labels > 0)
        add_tags(commit, job, spec);
    const Paddock__File *file = NULL;
    for (size_t i = 0; (file = job_spec_input(spec, i)); i++)
        rows_add_need(commit, job, file->blob);
    const Paddock__Lineage *lineage = spec->lineage;
    if (!lineage)
        return;
    for (size_t i = 0; i < lineage->n_parents; i++)
        rows_add_need(commit, job, lineage->parents[i]);
    rows_add_need(commit, job, lineage->workspace);
    rows_add_need(commit, job, lineage->start ? lineage->start->archive->blob : "");
    rows_add_need(commit, job, lineage->replay ? lineage->replay->trace : "");
}

void rows_add_trace_end(Commit *commit, const Job *job, uint32_t chunk, Bytes packed)
{
    Uuid blob = job_blob(job, job->attempts, TRACE_BLOB);
    Bytes encrypted =
        vault_encrypt(&job->tenant->vault, commit->arena, (Place){PLACE_BLOB, blob, chunk}, packed);
    Parameters *row = commit_add(commit, QUERY_BLOB_END_INSERT);
    put_int(row, job->tenant->id);
    put_uuid(row, &blob);
    put_int(row, chunk);
    put_int(row, (int64_t)packed.len);
    put_bytes(row, encrypted.data, encrypted.len);
    if (chunk == 0)
        put_uuid(add_row(commit, QUERY_JOB_NEED_INSERT, job), &blob);
}

void rows_replace_content(Commit *commit, const Job *job, const Paddock__JobSpec *spec,
                          const Paddock__Result *result)
{
    Parameters *row = add_row(commit, QUERY_JOB_STRIP, job);
    put_encrypted(row, commit, job, PLACE_SPEC, message_pack(commit->arena, &spec->base));
    put_encrypted(row, commit, job, PLACE_RESULT, message_pack(commit->arena, &result->base));
}

void rows_add_outcome(Commit *commit, const Job *job)
{
    Parameters *row = add_row(commit, QUERY_OUTCOME_INSERT, job);
    put_time(row, job->position.created_at_us);
    put_text(row, state_name(job->state).text);
    put_text(row, reason_name(job->reason).text);
    put_int(row, job->attempts);
    put_money(row, job->account.spent);
    put_run_time(row, job->used);
    put_int(row, job->peak_memory_bytes);
    put_tokens(row, &job->usage);
    put_int(row, job->usage.calls);
    put_time(row, job->started_at_us);
    put_time(row, job->finished_at_us);
    put_encrypted(row, commit, job, PLACE_RESULT, job->result);
    put_text(row, job->has_webhook ? "pending" : NULL);
}

void rows_add_attempt(Commit *commit, const Attempt *attempt, Reason reason)
{
    Parameters *row = add_row(commit, QUERY_ATTEMPT_INSERT, attempt->job);
    put_int(row, attempt->job->attempts);
    put_text(row, key_id(&attempt->worker->key).text);
    put_time(row, attempt->started_at_us);
    put_time(row, MAX(commit->now_us, attempt->started_at_us));
    put_text(row, reason_name(reason).text);
    put_run_time(row, attempt->compute.used);
    put_int(row, attempt->peak_memory_bytes);
}

void rows_add_charges(Commit *commit, const Job *job, LedgerEntry entry, Charge *charges,
                      size_t count)
{
    entry.job = job->id;
    entry.batch = job->has_batch ? job->batch_id : (Uuid){0};
    entry.attempt = job->attempts;
    ledger_book(job->tenant, commit, BROKER_ACTOR, &entry, charges, count);
}

void rows_add_hold(Commit *commit, const RouteCall *call)
{
    Bytes terms = message_pack(commit->arena, &call->terms->base);
    Parameters *row = add_row(commit, QUERY_HOLD_INSERT, call->attempt->job);
    put_int(row, call->number);
    put_bytes(row, terms.data, terms.len);
}

void rows_settle_call(Commit *commit, const RouteCall *call, const Settlement *settlement)
{
    const Job *job = call->attempt->job;
    put_int(add_row(commit, QUERY_HOLD_DELETE, job), call->number);
    if (settlement->usage.calls == 0)
        return;

    Parameters *row = add_row(commit, QUERY_ROUTE_CALL_INSERT, job);
    put_int(row, job->attempts);
    put_int(row, call->number);
    put_text(row, call->terms->route);
    put_text(row, call->terms->model);
    put_time(row, call->terms->opened_at_us);
    put_time(row, commit->now_us);
    put_int(row, settlement->status);
    put_text(row, settlement->request_id);
    put_tokens(row, &settlement->usage);
    put_money(row, settlement->amount);
    put_bool(row, settlement->estimated);
    put_bool(row, settlement->amount > call->held);
}

static void add_queued(Commit *commit, const Job *job)
{
    const Attempt *attempt = job->attempt;
    Parameters *row = add_row(commit, QUERY_QUEUE_INSERT, job);
    put_time(row, job->position.created_at_us);
    put_text(row, job->pool);
    put_int(row, job->memory_class);
    put_int(row, job->position.rank);
    put_int(row, lane_job_bytes(job));
    put_int(row, job->attempts - (attempt != NULL));
    put_int(row, job->losses);
    put_int(row, job->failures);
    put_text(row, block_name(job->blocked));
    put_time(row, job->run_at_us);
    put_uuid(row, job->gate_max > 0 ? &job->gate : NULL);
    put_int(row, job->gate_max);
    put_int(row, job->parents_left);
    put_bool(row, job->has_children);
    LaneKey lane = lane_key(job);
    put_uuid(row, &lane.batch);
    put_encrypted(row, commit, job, PLACE_RESULT, job->result);
    put_money(row, job->account.spent -
                       (attempt ? compute_cost(&attempt->compute, attempt->compute.used) : 0));
    put_run_time(row, job->used);
    put_int(row, job->peak_memory_bytes);
    put_tokens(row, &job->usage);
    put_int(row, job->usage.calls);
    put_time(row, job->started_at_us);
    put_bool(row, job->approved);
}

static void add_lease(Commit *commit, const Attempt *attempt)
{
    Parameters *row = add_row(commit, QUERY_LEASE_SAVE, attempt->job);
    put_int(row, (int64_t)attempt->lease);
    put_bytes(row, &attempt->worker->key, KEY_BYTES);
    put_time(row, attempt->started_at_us);
    put_text(row, reason_name(attempt->stop).text);
    put_text(row, reason_name(attempt->refused).text);
    put_money(row, attempt->compute.prices.cpu_second);
    put_money(row, attempt->compute.prices.gib_second);
    put_day(row, attempt->compute.day);
    put_int(row, attempt->peak_memory_bytes);
    put_run_time(row, attempt->compute.charged);
    put_run_time(row, attempt->compute.used);
    put_run_time(row, attempt->compute.allowed);
    put_bool(row, attempt->destructive);
}

Key rows_take_lease(Row *row, Attempt *attempt)
{
    Key worker;
    attempt->lease = (uint64_t)take_int(row);
    take_into(row, &worker, KEY_BYTES);
    attempt->started_at_us = take_time(row);
    attempt->stop = take_enum(row, &paddock__ending__reason__descriptor);
    attempt->refused = take_enum(row, &paddock__ending__reason__descriptor);
    attempt->compute.prices.cpu_second = take_money(row);
    attempt->compute.prices.gib_second = take_money(row);
    attempt->compute.day = take_day(row);
    attempt->peak_memory_bytes = take_int(row);
    attempt->compute.charged = take_run_time(row);
    attempt->compute.used = take_run_time(row);
    attempt->compute.allowed = take_run_time(row);
    attempt->destructive = take_int(row);
    return worker;
}

void rows_update_unfinished(Commit *commit, Job *job)
{
    bool unfinished = !state_is_final(job->state);
    if (job->has_queue_row && (!unfinished || job->requeued))
        add_row(commit, QUERY_QUEUE_DELETE, job);
    if (unfinished && (!job->has_queue_row || job->requeued))
        add_queued(commit, job);
    else if (unfinished && job->became_parent)
        add_row(commit, QUERY_QUEUE_MARK_PARENT, job);

    uint64_t lease = job->attempt ? job->attempt->lease : 0;
    if (job->stored_lease != 0 && job->stored_lease != lease)
        add_row(commit, QUERY_LEASE_DELETE, job);
    if (job->attempt)
        add_lease(commit, job->attempt);

    job->has_queue_row = unfinished;
    job->stored_lease = lease;
    job->changed = job->requeued = job->became_parent = false;
}
