#include "worker/attempt/environment.h"

#include "worker/gateway/variables.h"
#include "worker/sandbox/protocol.h"

enum {
    MILLIONTHS = 1000000
};

static const char *const fixed[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin",
    ("HOME=" SANDBOX_HOME),
    ("USER=" SANDBOX_USER),
    "LANG=C.UTF-8",
};

/* Without these, runtimes start a thread for each of the host's cores, whatever the job's share. */
static const char *const thread_counts[] = {
    "OMP_NUM_THREADS",   "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",  "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS", "GOMAXPROCS",           "PYTHON_CPU_COUNT",
};

static void add_default(GPtrArray *variables, const char *variable)
{
    size_t name_length = strcspn(variable, "=") + 1;
    for (guint i = 0; i < variables->len; i++)
        if (strncmp(variables->pdata[i], variable, name_length) == 0)
            return;
    g_ptr_array_add(variables, (char *)variable);
}

static int64_t thread_count(const Paddock__Limits *limits)
{
    int64_t cores = (limits->cores->millionths + MILLIONTHS - 1) / MILLIONTHS;
    return cores > 1 ? MIN(cores, (int64_t)g_get_num_processors()) : 1;
}

char **environment_build(Arena *arena, const Paddock__Lease *lease, Paddock__JobSpec *spec,
                         char *const *secrets, const Routes *routes)
{
    g_autoptr(GPtrArray) gateway = g_ptr_array_new();
    variables_add(gateway, arena, routes, spec);

    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    const Paddock__Replay *original = spec->lineage ? spec->lineage->replay : NULL;
    g_ptr_array_add(variables,
                    arena_printf(arena, "PADDOCK_JOB=%s", original ? original->job : lease->job));
    g_ptr_array_add(variables, arena_printf(arena, "PADDOCK_ATTEMPT=%u",
                                            original ? original->attempt : lease->attempt));
    for (size_t i = 0; i < spec->n_env; i++)
        g_ptr_array_add(variables,
                        arena_printf(arena, "%s=%s", spec->env[i]->key, spec->env[i]->value));
    for (; secrets && *secrets; secrets++)
        g_ptr_array_add(variables, *secrets);

    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        add_default(variables, fixed[i]);
    for (guint i = 0; i < gateway->len; i++)
        add_default(variables, gateway->pdata[i]);
    int threads = (int)thread_count(spec->limits);
    for (size_t i = 0; i < G_N_ELEMENTS(thread_counts); i++)
        add_default(variables, arena_printf(arena, "%s=%d", thread_counts[i], threads));

    g_ptr_array_add(variables, NULL);
    return arena_copy(arena, variables->pdata, variables->len * sizeof(char *));
}
