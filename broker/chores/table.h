/* The writer's chores. */
#pragma once

#include "broker/engine/chore.h"

extern const Chore chore_inbox, chore_schedules, chore_expiry, chore_alarms, chore_outbox,
    chore_retention, chore_erasure, chore_report_pages;

extern const Chore *const chore_table[];
