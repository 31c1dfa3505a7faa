#include "broker/tenant/periods.h"

#include "broker/tenant/chain.h"

/* From the latest, which is where nearly every look-up ends. */
static guint count_before(const GArray *periods, int32_t day)
{
    guint count = periods->len;
    while (count > 0 && g_array_index(periods, Period, count - 1).start > day)
        count--;
    return count;
}

const Period *periods_find(const Directory *directory, int32_t day)
{
    guint count = count_before(directory->periods, day);
    const Period *last = count > 0 ? &g_array_index(directory->periods, Period, count - 1) : NULL;
    return last && day < last->end ? last : NULL;
}

bool periods_cover(const Directory *directory, int32_t first, int32_t last)
{
    const Period *period = periods_find(directory, first);
    while (period && period->end <= last)
        period = periods_find(directory, period->end);
    return period;
}

static void insert(Directory *directory, int32_t month, int64_t at_us, const char *actor)
{
    Period period = {month, day_month_start(month, 1), at_us};
    g_strlcpy(period.closed_by, actor, sizeof period.closed_by);
    g_array_insert_val(directory->periods, count_before(directory->periods, month), period);
}

void periods_close(Directory *directory, Commit *commit, int32_t month, const char *actor)
{
    insert(directory, month, commit->now_us, actor);
    chain_append(directory_operator(directory), commit,
                 (AuditEntry){.actor = actor,
                              .action = "period.close",
                              .subject = month_format(month).text});
}

void periods_load(Directory *directory, Row *row)
{
    Error ignored;
    int32_t month = 0;
    if (!month_parse(take_text(row), &month, &ignored))
        return;
    int64_t at_us = take_time(row);
    insert(directory, month, at_us, take_text(row));
}
