#include "broker/api/note_write.h"

#include <string.h>

#include "broker/api/note_list.h"
#include "broker/api/words.h"
#include "broker/tenant/chain.h"
#include "proto/rules/bounds.h"
#include "proto/rules/map.h"
#include "proto/rules/names.h"

/* PostgreSQL indexes a note's text while everybody waits for the commit. */
#define COMMIT_TEXT_BYTES (64 * KIB)
enum {
    VERSIONS_KEPT = 100,
    ATTEMPT_WRITES = 1000,
    OWNER_CORRECTIONS = 1000, /* versions, of the whole tenant or of one user */
    MOST_KEYS = 3
};

/* A row of notes_find. */
typedef struct {
    Paddock__Note latest; /* its version, or 0; and the job and labels of a correction */
    bool tenant_has_correction;
    int64_t attempt_writes, owner_corrections;
    Paddock__Note *same_id;
} Found;

static bool check_labels(Paddock__Note *note, Error *err)
{
    if (note->n_labels > JOB_LABELS)
        return error_set(err, ERROR_LIMIT, "a note may have %d of them", JOB_LABELS);
    for (Paddock__Note__LabelsEntry **label = note->labels; label < note->labels + note->n_labels;
         label++) {
        if (!*(*label)->key)
            return error_set(err, ERROR_INVALID, "a label has no name");
        if (!tag_check((*label)->key, err) || !tag_check((*label)->value, err))
            return error_prefix(err, "%.40s", (*label)->key);
    }
    return map_sort(note->labels, note->n_labels, err);
}

bool note_check(Paddock__Note *note, Arena *arena, Error *err)
{
    Uuid id = uuid_new();
    if (strlen(note->text) > NOTE_BYTES)
        return error_set(err, ERROR_LIMIT, "text: a note may have %s",
                         size_format(NOTE_BYTES).text);
    if (!note->text[strspn(note->text, " \t\r\n")])
        return error_set(err, ERROR_INVALID, "text: the note is empty");
    if (*note->id && !uuid_from_text(note->id, &id, err))
        return error_prefix(err, "id");
    if (*note->job && !uuid_from_text(note->job, &(Uuid){0}, err))
        return error_prefix(err, "job");
    if (!tag_check(note->user, err))
        return error_prefix(err, "user");
    if (!tag_check(note->name, err))
        return error_prefix(err, "name");
    if (!check_labels(note, err))
        return error_prefix(err, "labels");
    note->id = arena_strdup(arena, uuid_format(&id).text);
    note->name = *note->name ? note->name : note->id;
    return true;
}

static Uuid key_of(const NoteWrite *write, const char *user)
{
    return vault_hash_name(&write->tenant->vault, "note", user, write->note->name);
}

static void put_id(Parameters *row, const char *id)
{
    Uuid uuid = *id ? uuid_of(id) : (Uuid){0};
    put_uuid(row, *id ? &uuid : NULL);
}

static void put_origin(Parameters *row, const NoteWrite *write)
{
    put_id(row, write->note->job);
    put_int(row, write->attempt ? write->attempt->job->attempts : 0);
}

NoteWrite *note_want(Work *work, Tenant *tenant, const Paddock__Note *note, const Attempt *attempt)
{
    Arena *arena = work->commit->arena;
    Parameters *row = statements_add(work->fetch, QUERY_NOTES_FIND);
    NoteWrite *write = arena_array(arena, NoteWrite, 1);
    *write = (NoteWrite){tenant, arena_copy(arena, note, sizeof *note), attempt, row->rows - 1};
    Uuid key = key_of(write, note->user);
    Uuid shared_key = key_of(write, "");
    put_uuid(row, &key);
    put_uuid(row, &shared_key);
    put_id(row, note->id);
    put_int(row, tenant->id);
    put_text(row, note->user);
    put_origin(row, write);
    return write;
}

static Found take_found(const Work *work, const NoteWrite *write)
{
    Arena *arena = work->commit->arena;
    Row row = {work->fetch->results[QUERY_NOTES_FIND], write->row};
    Found found = {PADDOCK__NOTE__INIT};
    found.latest.version = (uint32_t)take_int(&row);
    found.latest.correction = take_int(&row);
    note_take_job(&row, arena, &found.latest);
    note_take_labels(&row, arena, &found.latest);
    found.tenant_has_correction = take_int(&row);
    found.attempt_writes = take_int(&row);
    found.owner_corrections = take_int(&row);
    found.same_id = row_peek_null(&row) ? NULL : note_take(&row, arena);
    return found;
}

/* The note, the id, and what the write counts against: its attempt, or its owner's corrections. */
static void list_keys(const NoteWrite *write, Uuid keys[MOST_KEYS])
{
    const Vault *vault = &write->tenant->vault;
    const Paddock__Note *note = write->note;
    keys[0] = key_of(write, note->user);
    keys[1] = *note->id ? vault_hash_name(vault, "id", note->user, note->id) : keys[0];
    keys[2] = *note->job
                  ? vault_hash_name(vault, "count", note->user, write->attempt ? note->job : "")
                  : keys[0];
}

static void take_keys(Work *work, const NoteWrite *write)
{
    Uuid keys[MOST_KEYS];
    list_keys(write, keys);
    for (size_t i = 0; i < MOST_KEYS; i++)
        g_hash_table_add(work->directory->note_keys, g_memdup2(&keys[i], sizeof keys[i]));
    work->directory->note_bytes += (int64_t)strlen(write->note->text);
}

bool note_must_wait(const Work *work, const NoteWrite *write)
{
    Uuid keys[MOST_KEYS + 1];
    list_keys(write, keys);
    keys[MOST_KEYS] = write->attempt ? key_of(write, "") : keys[0];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (g_hash_table_contains(work->directory->note_keys, &keys[i]))
            return true;
    /* Workers' calls come first in a commit, and must not use up all of it. */
    return work->directory->note_bytes >= (write->attempt ? 1 : 2) * COMMIT_TEXT_BYTES;
}

static void drop_versions(Commit *commit, const Uuid *key, int64_t last)
{
    Parameters *row = commit_add(commit, QUERY_NOTE_DROP);
    put_uuid(row, key);
    put_int(row, last);
}

/* The hash is the same for all of a note's versions, and means nothing once the tenant is erased.
 */
static void audit(Work *work, const NoteWrite *write, AuditEntry entry)
{
    Uuid key = key_of(write, write->note->user);
    ShortText subject = uuid_format(&key);
    entry.subject = subject.text;
    chain_append(write->tenant, work->commit, entry);
}

static void store(Work *work, const NoteWrite *write, int64_t attempt_writes)
{
    Commit *commit = work->commit;
    const Paddock__Note *note = write->note;
    Uuid key = key_of(write, note->user);
    if (note->version > VERSIONS_KEPT)
        drop_versions(commit, &key, note->version - VERSIONS_KEPT);

    Parameters *row = commit_add(commit, QUERY_NOTE_INSERT);
    put_uuid(row, &key);
    put_int(row, note->version);
    put_id(row, note->id);
    put_int(row, write->tenant->id);
    put_time(row, note->created_at->micros);
    put_bool(row, note->correction);
    put_origin(row, write);
    put_int(row, write->attempt ? attempt_writes + 1 : 0);
    put_text(row, note->author);
    put_text(row, note->user);
    put_text(row, note->name);
    if (note->n_labels > 0)
        put_labels(row, note->labels, note->n_labels);
    else
        put_text(row, "{}");
    put_text(row, note->text);
    const char *title = uuid_from_text(note->name, &(Uuid){0}, &(Error){0}) ? "" : note->name;
    put_text(row,
             words_of_text(commit->arena, arena_printf(commit->arena, "%s %s", title, note->text)));
    take_keys(work, write);
}

static bool repeat(NoteWrite *write, Paddock__Note *stored, Error *err)
{
    const Paddock__Note *note = write->note;
    bool is_same_origin =
        *note->job ? g_str_equal(note->job, stored->job) && stored->correction == !write->attempt
                   : !*stored->job || stored->correction;
    if (!is_same_origin || !g_str_equal(note->name, stored->name) ||
        !g_str_equal(note->text, stored->text))
        return error_set(err, ERROR_CONFLICT,
                         "id: another note has it; leave it out, or make a new one");
    stored->tenant = write->tenant->name;
    write->note = stored;
    return true;
}

static bool check_attempt(const Found *found, Error *err)
{
    if (found->latest.correction || found->tenant_has_correction)
        return error_set(err, ERROR_FORBIDDEN,
                         "name: it is that of a person's correction, which no job may change");
    return found->attempt_writes < ATTEMPT_WRITES ||
           error_set(err, ERROR_LIMIT, "an attempt may write %d notes", ATTEMPT_WRITES);
}

bool note_add(Work *work, NoteWrite *write, const char *actor, Error *err)
{
    Arena *arena = work->commit->arena;
    Paddock__Note *note = write->note;
    Found found = take_found(work, write);
    if (found.same_id)
        return repeat(write, found.same_id, err);
    if (write->attempt && !check_attempt(&found, err))
        return false;
    /* Rewording a correction must not quietly stop it from reaching jobs. */
    if (found.latest.correction && !*note->job) {
        note->job = found.latest.job;
        if (note->n_labels == 0) {
            note->labels = found.latest.labels;
            note->n_labels = found.latest.n_labels;
        }
    }
    note->correction = *note->job && !write->attempt;
    if (note->correction && found.owner_corrections >= OWNER_CORRECTIONS)
        return error_set(err, ERROR_LIMIT,
                         "%s has %d corrections, counting each version; remove some with "
                         "`paddock note delete`",
                         *note->user ? "the user" : "the tenant", OWNER_CORRECTIONS);

    /* In one sequence with jobs, so that a job that is submitted later starts later. */
    Queue *queue = work->queue;
    queue->last_created_at_us = MAX(queue->last_created_at_us + 1, work->commit->now_us);
    note->created_at = message_time(arena, queue->last_created_at_us);
    note->tenant = write->tenant->name;
    note->version = found.latest.version + 1;
    note->author = write->attempt ? "job" : (char *)actor;
    store(work, write, found.attempt_writes);
    write->tenant->corrections += note->correction && !found.latest.correction;
    audit(work, write,
          (AuditEntry){.actor = actor,
                       .action = note->correction ? "note.correct" : "note.add",
                       .detail =
                           arena_printf(arena, "version=%u bytes=%zu%s%s", note->version,
                                        strlen(note->text), *note->job ? " job=" : "", note->job)});
    return true;
}

bool note_delete(Work *work, const NoteWrite *write, const char *actor, Error *err)
{
    const Paddock__Note *note = write->note;
    Paddock__Note latest = take_found(work, write).latest;
    if (latest.version == 0)
        return error_set(err, ERROR_NOT_FOUND, "%s has no note \"%s\"%s",
                         *note->user ? "the user" : "the tenant", note->name,
                         *note->user ? "" : "; for a user's note, name the user");
    Uuid key = key_of(write, note->user);
    drop_versions(work->commit, &key, latest.version);
    take_keys(work, write);
    write->tenant->corrections -= latest.correction;
    audit(work, write,
          (AuditEntry){.actor = actor,
                       .action = "note.delete",
                       .detail = arena_printf(work->commit->arena, "version=%u", latest.version)});
    return true;
}
