/* When an attempt's checkpoints are taken: one at a time, and with a rest after each. */
#pragma once

#include "worker/gateway/gate.h"
#include "worker/isolation/isolation.h"

#define CAUSE(name) PADDOCK__CHECKPOINT__CAUSE__##name

typedef struct Saver Saver;

/* Starts the clock for the spec's `checkpoint.every`. The gate and the sandbox outlast it. */
Saver *saver_new(Gate *gate, Sandbox *sandbox);
void saver_free(Saver *saver);

/* The job asks. gate_checkpointed follows, with a checkpoint that was begun after this. */
void saver_ask(Saver *saver);

/* The job is dead. A checkpoint that is under way is finished, unless `drops` says otherwise. */
void saver_stop(Saver *saver, bool drops);

/* For when it has stopped and is idle. `reader` is as reading_new takes it, and is taken over. */
void saver_save_last(Saver *saver, int reader, Paddock__Checkpoint__Cause cause);

/* Becoming so activates the gate's `wake`. */
bool saver_is_idle(const Saver *saver);

/* A sentence about the last one, if that could not be saved, or NULL. */
const char *saver_remark(const Saver *saver);
