/*
 * Work that no call brings. A chore's state lasts as long as the writer, but what it decides counts
 * only once it is committed: after a failure it is loaded again, with the next term.
 */
#pragma once

#include "broker/engine/handler.h"
#include "broker/engine/mailbox.h"

/* The steps, in their order. Any may be NULL. */
typedef struct {
    /* Ringing the mailbox wakes the writer. */
    void *(*open)(Mailbox *writer);
    bool (*load)(void *state, const Directory *directory, Db *db, Error *err);

    /* When the next step is due, by the monotonic clock; INT64_MAX for never. */
    int64_t (*due_us)(void *state, const Queue *queue);
    /* One bounded step. `fetch` stages reads; it uses `db` only to learn which ones it needs. */
    bool (*fetch)(void *state, Work *work, Db *db, Error *err);
    void (*run)(void *state, Work *work);

    /* In every round, once all else is decided: stages what follows from that. */
    void (*stage)(void *state, Work *work);
    /* After every round. `failure` is NULL if it went well. */
    void (*settle)(void *state, const Error *failure);
    void (*close)(void *state);
} Chore;

typedef struct Chores Chores;

/* The table ends with NULL. */
Chores *chores_open(const Chore *const *table, Mailbox *writer);
void chores_close(Chores *chores);

MUST_CHECK bool chores_load(Chores *chores, const Directory *directory, Db *db, Error *err);
int64_t chores_due_us(const Chores *chores, const Queue *queue);

/* Those that are due are fetched for, and only those are run. */
MUST_CHECK bool chores_fetch(Chores *chores, Work *work, Db *db, Error *err);
void chores_run(Chores *chores, Work *work);
void chores_stage(Chores *chores, Work *work);
void chores_settle(Chores *chores, const Error *failure);
