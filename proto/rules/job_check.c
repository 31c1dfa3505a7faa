/* job_spec_check: one rule for each field. */
#include "proto/rules/job_spec.h"

#include <stdlib.h>
#include <string.h>

#include "proto/rules/bounds.h"
#include "proto/rules/call_spec.h"
#include "proto/rules/hosts.h"
#include "proto/rules/limits.h"
#include "proto/rules/map.h"
#include "proto/rules/names.h"

static bool check_count(size_t count, size_t most, Error *err)
{
    return count <= most || error_set(err, ERROR_LIMIT, "a job may have %zu of them", most);
}

static bool check_id(Paddock__JobSpec *spec, Error *err)
{
    Uuid id;
    return !*spec->id || uuid_from_text(spec->id, &id, err);
}

static bool check_tenant(Paddock__JobSpec *spec, Error *err)
{
    return !*spec->tenant || name_check(spec->tenant, err);
}

static bool check_pool(Paddock__JobSpec *spec, Error *err)
{
    return !*spec->pool || name_check(spec->pool, err);
}

static bool check_webhook(Paddock__JobSpec *spec, Error *err)
{
    return !*spec->webhook || name_check(spec->webhook, err);
}

static bool check_user(Paddock__JobSpec *spec, Error *err)
{
    return tag_check(spec->user, err);
}

static bool check_key(Paddock__JobSpec *spec, Error *err)
{
    return tag_check(spec->key, err);
}

static bool check_limits(Paddock__JobSpec *spec, Error *err)
{
    return limits_check(spec->limits, err);
}

static bool check_image(Paddock__JobSpec *spec, Error *err)
{
    return !*spec->image || g_str_equal(spec->image, "host") ||
           error_set(err, ERROR_INVALID, "\"%.80s\" is unknown; the one image is \"host\"",
                     spec->image);
}

/* Counts what exec() is given: each text, its NUL and its pointer. */
static bool add_argument(size_t length, size_t *total, Error *err)
{
    *total += length + 1 + sizeof(char *);
    if (length <= ARGUMENT_BYTES && *total <= COMMAND_BYTES)
        return true;
    return error_set(err, ERROR_LIMIT,
                     "an argument or variable must be under 128KiB, and all of them under %s; "
                     "pass more in files or stdin",
                     size_format(COMMAND_BYTES).text);
}

static bool check_command(Paddock__JobSpec *spec, Error *err)
{
    if (!spec->command && job_spec_is_call(spec))
        return true;
    if (!spec->command || spec->command->n_argv == 0 || !*spec->command->argv[0])
        return error_set(err, ERROR_INVALID,
                         "it is missing; a job needs a command, a request or a prompt");
    size_t total = 0;
    for (size_t i = 0; i < spec->command->n_argv; i++)
        if (!add_argument(strlen(spec->command->argv[i]), &total, err))
            return false;
    for (size_t i = 0; i < spec->n_env; i++)
        if (!add_argument(strlen(spec->env[i]->key) + 1 + strlen(spec->env[i]->value), &total, err))
            return false;
    return true;
}

static bool check_env(Paddock__JobSpec *spec, Error *err)
{
    for (size_t i = 0; i < spec->n_env; i++) {
        const char *name = spec->env[i]->key;
        if (!*name || strchr(name, '='))
            return error_set(err, ERROR_INVALID, "a variable's name is empty or holds \"=\"");
        if (g_str_has_prefix(name, "PADDOCK_"))
            return error_set(err, ERROR_INVALID,
                             "%.80s: names that start with PADDOCK_ are reserved", name);
    }
    return map_sort(spec->env, spec->n_env, err);
}

static bool check_labels(Paddock__JobSpec *spec, Error *err)
{
    for (size_t i = 0; i < spec->n_labels; i++) {
        if (!*spec->labels[i]->key)
            return error_set(err, ERROR_INVALID, "a label has no name");
        if (!tag_check(spec->labels[i]->key, err) || !tag_check(spec->labels[i]->value, err))
            return error_prefix(err, "%.40s", spec->labels[i]->key);
    }
    return check_count(spec->n_labels, JOB_LABELS, err) &&
           map_sort(spec->labels, spec->n_labels, err);
}

static bool check_content(const Paddock__File *file, Error *err)
{
    Uuid blob;
    if (!file)
        return error_set(err, ERROR_INVALID, "it has no content; write \"\" for an empty file");
    if (!*file->blob)
        return true;
    if (file->content.len > 0 || file->size <= 0)
        return error_set(err, ERROR_INVALID, "give either content, or a blob and its size");
    return uuid_from_text(file->blob, &blob, err);
}

static bool check_stdin(Paddock__JobSpec *spec, Error *err)
{
    return !spec->stdin || check_content(spec->stdin, err);
}

static char *plain_path(char *path)
{
    if (g_str_has_prefix(path, "/workspace/"))
        path += strlen("/workspace/");
    while (g_str_has_prefix(path, "./"))
        path += strlen("./");
    return path;
}

/* No file may stand where another needs a folder. */
static bool check_folders(const Paddock__JobSpec *spec, const char *path, Error *err)
{
    g_autofree char *folder = g_strconcat(path, "/", NULL);
    return !map_find_prefix(spec->files, spec->n_files, folder) ||
           error_set(err, ERROR_INVALID, "\"%.80s\" is both a file and a folder", path);
}

static bool check_files(Paddock__JobSpec *spec, Error *err)
{
    if (!check_count(spec->n_files, JOB_FILES, err))
        return false;
    for (size_t i = 0; i < spec->n_files; i++) {
        Paddock__JobSpec__FilesEntry *file = spec->files[i];
        file->key = plain_path(file->key);
        if (!job_path_check(file->key, err))
            return false;
        if (!check_content(file->value, err))
            return error_prefix(err, "%.80s", file->key);
    }
    if (!map_sort(spec->files, spec->n_files, err))
        return false;
    for (size_t i = 0; i < spec->n_files; i++)
        if (!check_folders(spec, spec->files[i]->key, err))
            return false;
    return true;
}

static bool check_outputs(Paddock__JobSpec *spec, Error *err)
{
    for (size_t i = 0; i < spec->n_outputs; i++) {
        char *glob = spec->outputs[i] = plain_path(spec->outputs[i]);
        while (g_str_has_suffix(glob, "/") && glob[1])
            glob[strlen(glob) - 1] = '\0';
        if (!job_path_check(glob, err))
            return false;
    }
    return check_count(spec->n_outputs, JOB_OUTPUT_GLOBS, err);
}

static bool check_secrets(Paddock__JobSpec *spec, Error *err)
{
    if (!check_count(spec->n_secrets, JOB_SECRETS, err))
        return false;
    for (size_t i = 0; i < spec->n_secrets; i++) {
        if (!secret_name_check(spec->secrets[i], err))
            return false;
        if (map_find(spec->env, spec->n_env, spec->secrets[i]))
            return error_set(err, ERROR_INVALID, "%s is also set in env", spec->secrets[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (g_str_equal(spec->secrets[earlier], spec->secrets[i]))
                return error_set(err, ERROR_INVALID, "%s is given twice", spec->secrets[i]);
    }
    return true;
}

static bool check_routes(Paddock__JobSpec *spec, Error *err)
{
    for (size_t i = 0; i < spec->n_routes; i++)
        if (!name_check(spec->routes[i], err))
            return false;
    return check_count(spec->n_routes, JOB_ROUTES, err);
}

static bool check_hosts(Paddock__JobSpec *spec, Error *err)
{
    for (size_t i = 0; i < spec->n_hosts; i++)
        if (!host_pattern_check(spec->hosts[i], err))
            return false;
    return check_count(spec->n_hosts, JOB_HOSTS, err);
}

static bool check_range(const char *field, const Paddock__Count *count, int most, Error *err)
{
    return !count || (count->value >= 1 && count->value <= most) ||
           error_set(err, ERROR_INVALID, "%s must be from 1 to %d", field, most);
}

static bool check_run_at(Paddock__JobSpec *spec, Error *err)
{
    return !spec->run_at || (spec->run_at->micros >= 0 && spec->run_at->micros < FAR_FUTURE_US) ||
           error_set(err, ERROR_INVALID, "it must be between the years 1970 and 2169");
}

static bool check_retry(Paddock__JobSpec *spec, Error *err)
{
    const Paddock__Duration *backoff = spec->retry ? spec->retry->backoff : NULL;
    if (backoff && (backoff->micros < 0 || backoff->micros > 30 * DAY_US))
        return error_set(err, ERROR_INVALID, "backoff must be from 0s to 30d");
    return !spec->retry || check_range("attempts", spec->retry->attempts, JOB_ATTEMPTS, err);
}

/* The broker adds it to `after` while that job is unfinished. */
static bool names_workspace(const Paddock__JobSpec *spec)
{
    return spec->n_after > 0 && g_str_equal(spec->after[spec->n_after - 1], spec->workspace);
}

static bool check_after(Paddock__JobSpec *spec, Error *err)
{
    for (size_t i = 0; i < spec->n_after; i++)
        if (*spec->after[i] ? !tag_check(spec->after[i], err)
                            : !error_set(err, ERROR_INVALID, "an entry is empty"))
            return false;
    return check_count(spec->n_after + (*spec->workspace && !names_workspace(spec)), JOB_PARENTS,
                       err);
}

static bool check_concurrency(Paddock__JobSpec *spec, Error *err)
{
    if (!spec->concurrency)
        return true;
    if (!*spec->concurrency->key)
        return error_set(err, ERROR_INVALID, "key is missing");
    return tag_check(spec->concurrency->key, err) &&
           check_range("max", spec->concurrency->max, MOST_CONCURRENT, err);
}

static bool check_custom_id(Paddock__JobSpec *spec, Error *err)
{
    return tag_check(spec->custom_id, err);
}

static bool check_has_command(const Paddock__JobSpec *spec, Error *err)
{
    return spec->command ||
           error_set(err, ERROR_INVALID,
                     "it belongs with a command; a request or a prompt has no /workspace");
}

static bool check_checkpoint(Paddock__JobSpec *spec, Error *err)
{
    if (!spec->checkpoint)
        return true;
    const Paddock__Duration *every = spec->checkpoint->every;
    if (every && (every->micros < SECOND_US || every->micros > 365 * DAY_US))
        return error_set(err, ERROR_INVALID, "every must be from 1s to 365d");
    return check_has_command(spec, err);
}

static bool check_workspace(Paddock__JobSpec *spec, Error *err)
{
    return !*spec->workspace || (check_has_command(spec, err) && tag_check(spec->workspace, err));
}

static bool check_conversation(Paddock__JobSpec *spec, Error *err)
{
    if (*spec->conversation && !*spec->prompt)
        return error_set(err, ERROR_INVALID, "it belongs with a prompt");
    return tag_check(spec->conversation, err);
}

static bool check_lineage(Paddock__JobSpec *spec, Error *err)
{
    return !spec->lineage || error_set(err, ERROR_INVALID, "only the broker sets it; use `after`");
}

static const struct {
    const char *field;
    bool (*check)(Paddock__JobSpec *spec, Error *err);
} checks[] = {
    {"id", check_id},
    {"tenant", check_tenant},
    {"user", check_user},
    {"command", check_command},
    {"stdin", check_stdin},
    {"env", check_env},
    {"files", check_files},
    {"outputs", check_outputs},
    {"secrets", check_secrets},
    {"limits", check_limits},
    {"labels", check_labels},
    {"key", check_key},
    {"pool", check_pool},
    {"image", check_image},
    {"routes", check_routes},
    {"hosts", check_hosts},
    {"run_at", check_run_at},
    {"retry", check_retry},
    {"after", check_after},
    {"concurrency", check_concurrency},
    {"webhook", check_webhook},
    {"custom_id", check_custom_id},
    {"checkpoint", check_checkpoint},
    {"workspace", check_workspace},
    {"conversation", check_conversation},
    {"lineage", check_lineage},
};

bool job_spec_check(Paddock__JobSpec *spec, Error *err)
{
    if (paddock__job_spec__get_packed_size(spec) > SPEC_BYTES)
        return error_set(err, ERROR_LIMIT, "the job is larger than %s; send large files as blobs",
                         size_format(SPEC_BYTES).text);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (!checks[i].check(spec, err))
            return error_prefix(err, "%s", checks[i].field);
    return call_spec_check(spec, err);
}
