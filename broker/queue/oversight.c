#include "broker/queue/oversight.h"

Paddock__Decision *oversight_decide(const Tenant *tenant, const Paddock__JobSpec *spec, Deed deed,
                                    Arena *arena)
{
    deed.user = spec->user;
    deed.labels = spec->labels;
    deed.label_count = spec->n_labels;
    Ruling ruling = policy_decide(tenant->policy, &deed);
    Paddock__Decision *decision = message_new(arena, decision);
    decision->effect = ruling.effect;
    decision->risk = ruling.risk;
    decision->rule = arena_strdup(arena, ruling.rule);
    decision->policy = arena_strdup(arena, policy_version(tenant->policy));
    return decision;
}

/* A job whose spec is damaged fails for that when it starts. */
Paddock__Decision *oversight_decide_start(const Job *job, Arena *arena)
{
    Error ignored;
    Paddock__JobSpec *brief = NULL;
    if (!policy_covers_jobs(job->tenant->policy) || !job_brief(job, arena, &brief, &ignored))
        return NULL;
    Paddock__Decision *decision = oversight_decide(job->tenant, brief, (Deed){KIND_OF(JOB)}, arena);
    bool is_approved = decision->effect == EFFECT(APPROVE) && (job->approved || job->attempts > 0);
    return decision->effect == EFFECT(PERMIT) || is_approved ? NULL : decision;
}

const char *oversight_cite(const Paddock__Decision *decision, Arena *arena)
{
    g_autoptr(GString) text = g_string_new("risk=");
    g_string_append(text, message_enum_name(&paddock__rule__risk__descriptor, decision->risk).text);
    g_string_append(text, " policy=");
    g_string_append(text, decision->policy);
    if (*decision->rule) {
        g_string_append(text, " rule=");
        g_string_append_uri_escaped(text, decision->rule, "/:@+,*", true);
    }
    if (*decision->approval)
        g_string_append_printf(text, " approval=%s approver=%s", decision->approval,
                               decision->approver);
    return arena_strdup(arena, text->str);
}

const char *oversight_refusal(const Tenant *tenant, const Paddock__Decision *decision,
                              const char *deed, Arena *arena)
{
    if (*decision->rule)
        return arena_printf(arena, "the policy of tenant %s forbids %s, by its rule \"%s\"",
                            tenant->name, deed, decision->rule);
    return arena_printf(
        arena, "no rule permits %s; add one with `effect: permit` to the `rules` of tenant %s",
        deed, tenant->name);
}

void oversight_note_deed(Queue *queue, Attempt *attempt, const Paddock__Decision *decision)
{
    if (decision->risk != RISK(DESTRUCTIVE) || attempt->destructive)
        return;
    attempt->destructive = true;
    queue_change(queue, attempt->job);
}
