#include "broker/engine/readers.h"

#include "broker/engine/backlog.h"
#include "common/base/log.h"

enum {
    REPORT_THREADS = 2
};

typedef struct {
    Readers *readers;
    GThread *thread;
    Db *db;
} Reader;

struct Readers {
    const char *conninfo;
    Mailbox *inbox, *outbox;
    Mailbox blobs; /* strictly in order */

    GMutex lock;
    GCond posted;
    Backlog *reports; /* NULL once the readers are stopping */
    Reader threads[1 + REPORT_THREADS];
};

static bool try_read(Reader *reader, Call *call)
{
    if ((reader->db ||
         db_connect(reader->readers->conninfo, DB_READER, &reader->db, &call->error)) &&
        call->read(call, reader->db, &call->error)) {
        call->error.code = ERROR_NONE;
        return true;
    }
    if (reader->db && !db_is_usable(reader->db))
        g_clear_pointer(&reader->db, db_close);
    return false;
}

static void serve(Reader *reader, Call *call)
{
    /* An idle connection may have died unnoticed, so the first failure gets a fresh one. */
    bool succeeded =
        try_read(reader, call) || (call->error.code == ERROR_UNAVAILABLE && try_read(reader, call));
    if (call->error.code == ERROR_UNAVAILABLE || call->error.code == ERROR_INTERNAL)
        log_warning("%s failed: %s", call->operation->name, call->error.message);
    bool reads_on = call->reads_on && succeeded;
    call->reads_on = false;
    if (reads_on && !g_atomic_int_get(&call->abandoned)) {
        readers_post(reader->readers, call);
        return;
    }
    call->read = NULL;
    mailbox_post(succeeded && call->rows ? reader->readers->inbox : reader->readers->outbox, call);
}

static void *serve_blobs(void *context)
{
    Reader *reader = context;
    for (GQueue next = G_QUEUE_INIT; mailbox_take(&reader->readers->blobs, -1, 1, &next);)
        if (next.length > 0)
            serve(reader, calls_pop(&next));
    return NULL;
}

static Call *await_report(Readers *readers)
{
    Call *call = NULL;
    g_mutex_lock(&readers->lock);
    while (readers->reports && !(call = backlog_take_one(readers->reports)))
        g_cond_wait(&readers->posted, &readers->lock);
    g_mutex_unlock(&readers->lock);
    return call;
}

static void *serve_reports(void *context)
{
    Reader *reader = context;
    for (Call *call; (call = await_report(reader->readers));)
        serve(reader, call);
    return NULL;
}

Readers *readers_start(const char *conninfo, Mailbox *inbox, Mailbox *outbox)
{
    Readers *readers = g_new(Readers, 1);
    *readers = (Readers){conninfo, inbox, outbox, .reports = backlog_new()};
    mailbox_init(&readers->blobs);
    g_mutex_init(&readers->lock);
    g_cond_init(&readers->posted);
    for (size_t i = 0; i < G_N_ELEMENTS(readers->threads); i++) {
        Reader *reader = &readers->threads[i];
        reader->readers = readers;
        reader->thread = i == 0 ? g_thread_new("blobs", serve_blobs, reader)
                                : g_thread_new("reports", serve_reports, reader);
    }
    return readers;
}

void readers_stop(Readers *readers)
{
    mailbox_close(&readers->blobs);
    g_mutex_lock(&readers->lock);
    g_clear_pointer(&readers->reports, backlog_free);
    g_cond_broadcast(&readers->posted);
    g_mutex_unlock(&readers->lock);

    for (size_t i = 0; i < G_N_ELEMENTS(readers->threads); i++) {
        g_thread_join(readers->threads[i].thread);
        g_clear_pointer(&readers->threads[i].db, db_close);
    }
    mailbox_clear(&readers->blobs);
    g_mutex_clear(&readers->lock);
    g_cond_clear(&readers->posted);
    g_free(readers);
}

void readers_post(Readers *readers, Call *call)
{
    if (call->reads_blobs) {
        mailbox_post(&readers->blobs, call);
        return;
    }
    GQueue one = G_QUEUE_INIT;
    calls_push(&one, call);
    g_mutex_lock(&readers->lock);
    if (readers->reports)
        backlog_add(readers->reports, &one);
    else
        calls_free(&one);
    g_cond_signal(&readers->posted);
    g_mutex_unlock(&readers->lock);
}
