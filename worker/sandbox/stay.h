/* A job's time in a cell: its clock and counters, when it is frozen, and how it is stopped. For
 * cell.c alone. cell_obey, cell_due and cell_tick are defined with these. */
#pragma once

#include "worker/sandbox/cell.h"

void stay_begin_stop(Cell *cell, EndCause cause);
void stay_kill(Cell *cell, EndCause cause, int64_t now_us);

/* Brings the usage up to date. A failure is in the stay's `fault`. */
bool stay_measure(Cell *cell, int64_t now_us);
bool stay_has_counted(Cell *cell, Counter counter);
void stay_schedule_check(Stay *stay, int64_t now_us);

/* Freezes or thaws the job: it runs only with a permit, and with no snapshot under way. */
void stay_apply_permit(Cell *cell, int64_t now_us);

/* Does nothing unless one is wanted and can be taken now. */
void stay_begin_snapshot(Cell *cell, int64_t now_us);
void stay_end_snapshot(Cell *cell, int64_t now_us);
