/* Ceilings and prices, as they are now. */
#pragma once

#include "broker/engine/handler.h"

/* The day or the month of a budget that is rolled to today. `route` is empty for a tenant's own. */
Paddock__BudgetRow *budgets_show(const Commit *commit, Arena *arena, const Tenant *owner,
                                 char *route, const Budget *budget, bool monthly);
