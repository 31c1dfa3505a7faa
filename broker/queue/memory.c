#include "broker/queue/memory.h"

#include <string.h>

#include "proto/rules/bounds.h"

/* What an attempt is given. The newest correction and the last turn always fit. */
#define CORRECTIONS_BYTES NOTE_BYTES
#define TURNS_BYTES (256 * KIB)
#define TURN_TEXT_BYTES (120 * KIB) /* of a prompt, and of an answer */
enum {
    MOST_CORRECTIONS = 50,
    MOST_TURNS = 100
};

bool memory_may_apply(const Job *job)
{
    return job->tenant->corrections > 0 || job->has_conversation;
}

static const Paddock__Replay *replay_of(const Paddock__JobSpec *spec)
{
    return spec->lineage ? spec->lineage->replay : NULL;
}

static void put_conversation(Parameters *row, const Job *job, const Paddock__JobSpec *spec)
{
    Uuid key = vault_hash_name(&job->tenant->vault, "conversation", spec->user, spec->conversation);
    put_uuid(row, &key);
}

/* Every attempt reads as of a time, so that a lease that is made again is the same. */
void memory_want(const Attempt *attempt, const Paddock__JobSpec *brief, Statements *fetch)
{
    const Job *job = attempt->job;
    const Paddock__Replay *replay = replay_of(brief);
    int64_t as_of_us = replay && replay->as_of ? replay->as_of->micros : attempt->started_at_us;
    bool is_request = job->is_call && !*brief->model;
    if (job->tenant->corrections > 0 && !is_request) {
        Parameters *row = statements_add(fetch, QUERY_CORRECTIONS_LOAD);
        put_int(row, (int64_t)attempt->lease);
        put_int(row, job->tenant->id);
        put_text(row, brief->user);
        put_labels(row, brief->labels, brief->n_labels);
        put_time(row, as_of_us);
        put_int(row, MOST_CORRECTIONS);
        put_int(row, CORRECTIONS_BYTES);
    }
    if (*brief->conversation) {
        Parameters *row = statements_add(fetch, QUERY_TURNS_LOAD);
        put_int(row, (int64_t)attempt->lease);
        put_conversation(row, job, brief);
        put_time(row, as_of_us);
        put_int(row, MOST_TURNS);
        put_int(row, TURNS_BYTES);
    }
}

static bool next_row_of(const Attempt *attempt, Row *row)
{
    while (row_next(row))
        if ((uint64_t)take_int(row) == attempt->lease)
            return true;
    return false;
}

static char *render_corrections(const Attempt *attempt, const Statements *fetch, Arena *arena)
{
    g_autoptr(GString) page = g_string_new(NULL);
    for (Row row = statements_rows(fetch, QUERY_CORRECTIONS_LOAD); next_row_of(attempt, &row);) {
        if (page->len == 0)
            g_string_append(page, "# Corrections\n\n"
                                  "People wrote these about earlier jobs. The newest is first.\n");
        ShortText day = day_format((int32_t)(take_time(&row) / DAY_US));
        const char *text = take_text(&row);
        g_string_append_printf(page, "\n## %s\n\n%s%s", day.text, text,
                               g_str_has_suffix(text, "\n") ? "" : "\n");
    }
    return arena_strdup(arena, page->str);
}

bool memory_supply(const Attempt *attempt, const Statements *fetch, Arena *arena,
                   Paddock__Lease *lease, Error *err)
{
    lease->corrections = render_corrections(attempt, fetch, arena);
    for (Row row = statements_rows(fetch, QUERY_TURNS_LOAD); next_row_of(attempt, &row);) {
        g_autoptr(Arena) scratch = arena_new();
        Place place = {PLACE_TURN, take_uuid(&row)};
        Bytes plain;
        Paddock__Turn *turn = NULL;
        if (!vault_decrypt(&attempt->job->tenant->vault, scratch, place, take_bytes(&row), &plain,
                           err) ||
            !message_unpack(arena, &paddock__turn__descriptor, plain, &turn, err))
            return error_prefix(err, "its conversation's turn from job %s",
                                uuid_format(&place.id).text);
        message_append(arena, lease, turns, turn);
    }
    return true;
}

static char *start_of(Arena *arena, const char *text)
{
    const char *end = NULL;
    g_utf8_validate_len(text, strnlen(text, TURN_TEXT_BYTES), &end);
    return arena_printf(arena, "%.*s%s", (int)(end - text), text, *end ? "\n[cut]" : "");
}

/* Providers refuse an empty message, so one in a conversation would fail all its later prompts. */
void memory_add_turn(Commit *commit, const Job *job, const Paddock__JobSpec *spec,
                     const char *answer)
{
    if (!*spec->conversation || replay_of(spec) || !answer[strspn(answer, " \t\r\n")])
        return;
    Paddock__Turn turn = PADDOCK__TURN__INIT;
    turn.prompt = start_of(commit->arena, spec->prompt);
    turn.answer = start_of(commit->arena, answer);
    Bytes encrypted =
        vault_encrypt(&job->tenant->vault, commit->arena, (Place){PLACE_TURN, job->id},
                      message_pack(commit->arena, &turn.base));
    Parameters *row = commit_add(commit, QUERY_TURN_INSERT);
    put_uuid(row, &job->id);
    put_int(row, job->tenant->id);
    put_conversation(row, job, spec);
    put_time(row, commit->now_us);
    put_bytes(row, encrypted.data, encrypted.len);
}
