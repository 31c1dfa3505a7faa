#include "broker/engine/chore.h"

typedef struct {
    const Chore *chore;
    void *state;
    bool is_due;
} Entry;

struct Chores {
    Entry *end;
    Entry entries[];
};

Chores *chores_open(const Chore *const *table, Mailbox *writer)
{
    size_t count = 0;
    while (table[count])
        count++;
    Chores *chores = g_malloc(sizeof *chores + count * sizeof(Entry));
    for (size_t i = 0; i < count; i++)
        chores->entries[i] = (Entry){table[i], table[i]->open ? table[i]->open(writer) : NULL};
    chores->end = chores->entries + count;
    return chores;
}

void chores_close(Chores *chores)
{
    for (Entry *entry = chores->entries; entry < chores->end; entry++)
        if (entry->chore->close)
            entry->chore->close(entry->state);
    g_free(chores);
}

bool chores_load(Chores *chores, const Directory *directory, Db *db, Error *err)
{
    for (Entry *entry = chores->entries; entry < chores->end; entry++)
        if (entry->chore->load && !entry->chore->load(entry->state, directory, db, err))
            return false;
    return true;
}

static int64_t due_of(const Entry *entry, const Queue *queue)
{
    return entry->chore->due_us ? entry->chore->due_us(entry->state, queue) : INT64_MAX;
}

int64_t chores_due_us(const Chores *chores, const Queue *queue)
{
    int64_t first_us = INT64_MAX;
    for (const Entry *entry = chores->entries; entry < chores->end; entry++) {
        int64_t due_us = due_of(entry, queue);
        first_us = MIN(first_us, due_us);
    }
    return first_us;
}

bool chores_fetch(Chores *chores, Work *work, Db *db, Error *err)
{
    int64_t now_us = g_get_monotonic_time();
    for (Entry *entry = chores->entries; entry < chores->end; entry++) {
        const Chore *chore = entry->chore;
        entry->is_due = due_of(entry, work->queue) <= now_us;
        if (entry->is_due && chore->fetch && !chore->fetch(entry->state, work, db, err))
            return false;
    }
    return true;
}

void chores_run(Chores *chores, Work *work)
{
    for (Entry *entry = chores->entries; entry < chores->end; entry++)
        if (entry->is_due && entry->chore->run)
            entry->chore->run(entry->state, work);
}

void chores_stage(Chores *chores, Work *work)
{
    for (Entry *entry = chores->entries; entry < chores->end; entry++)
        if (entry->chore->stage)
            entry->chore->stage(entry->state, work);
}

void chores_settle(Chores *chores, const Error *failure)
{
    for (Entry *entry = chores->entries; entry < chores->end; entry++) {
        entry->is_due = false;
        if (entry->chore->settle)
            entry->chore->settle(entry->state, failure);
    }
}
