#include "broker/chores/table.h"

/* The outbox follows whatever makes events. */
const Chore *const chore_table[] = {&chore_inbox,   &chore_schedules, &chore_expiry,
                                    &chore_erasure, &chore_retention, &chore_report_pages,
                                    &chore_alarms,  &chore_outbox,    NULL};
