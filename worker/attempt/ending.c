#include "worker/attempt/ending.h"

#include <errno.h>

#include "common/base/units.h"

static const Paddock__Ending__Reason reasons[] = {
    [END_EXIT] = PADDOCK__ENDING__REASON__EXIT,
    [END_SIGNAL] = PADDOCK__ENDING__REASON__SIGNAL,
    [END_EXEC_FAILED] = PADDOCK__ENDING__REASON__START_FAILED,
    [END_INPUT_FAILED] = PADDOCK__ENDING__REASON__START_FAILED,
    [END_RESTORE_FAILED] = PADDOCK__ENDING__REASON__START_FAILED,
    [END_WALL_LIMIT] = PADDOCK__ENDING__REASON__WALL_LIMIT,
    [END_CPU_LIMIT] = PADDOCK__ENDING__REASON__CPU_LIMIT,
    [END_MEMORY_LIMIT] = PADDOCK__ENDING__REASON__MEMORY_LIMIT,
    [END_DISK_LIMIT] = PADDOCK__ENDING__REASON__DISK_LIMIT,
    [END_PROCESS_LIMIT] = PADDOCK__ENDING__REASON__PROCESS_LIMIT,
    [END_ORDERED] = PADDOCK__ENDING__REASON__WORKER_LOST,
    [END_FAULT] = PADDOCK__ENDING__REASON__WORKER_LOST,
};

static const char *exec_advice(const char *program, int code)
{
    if (code == ENOENT && strchr(program, ' '))
        return "; give each argument as an item of its own, or the whole command as one string";
    if (code == ENOENT)
        return "; it and its interpreter must be among the job's files, under the worker's /usr, "
               "or in a folder that the worker shares with --mount";
    return code == EACCES ? "; it must be an executable file" : "";
}

static const char *restore_fault(int code)
{
    if (code == ELOOP || code == EXDEV)
        return "its path leads through a symbolic link, or out of the workspace";
    return code == EEXIST ? "its path is taken by an earlier entry" : g_strerror(code);
}

static const char *explain(Arena *arena, const SandboxStatus *status, const Manifest *manifest)
{
    const Paddock__JobSpec *spec = manifest->spec;
    const SandboxEnd *end = &status->end;
    const char *program = spec->command->n_argv > 0 ? spec->command->argv[0] : "";
    switch (end->cause) {
    case END_EXEC_FAILED:
        return arena_printf(arena, "cannot run \"%.120s\": %s%s", program, g_strerror(end->code),
                            exec_advice(program, end->code));
    case END_INPUT_FAILED:
        return arena_printf(arena, "cannot write \"%.120s\": %s",
                            manifest_entry_name(arena, manifest, end->entry),
                            g_strerror(end->code));
    case END_RESTORE_FAILED:
        return arena_printf(arena, "cannot restore the checkpoint: entry %u: %s", end->entry,
                            restore_fault(end->code));
    case END_MEMORY_LIMIT:
        return arena_printf(arena,
                            "the job needed more than limits.memory, %s; the files that it "
                            "keeps count towards that too",
                            size_format(spec->limits->memory->bytes).text);
    case END_DISK_LIMIT:
        return arena_printf(arena,
                            "the job's files, in /workspace, /inputs, /tmp, /dev/shm and its home "
                            "together, reached limits.disk, %s",
                            size_format(spec->limits->disk->bytes).text);
    case END_PROCESS_LIMIT:
        return arena_printf(arena, "the job's processes and threads reached limits.processes, %d",
                            (int)spec->limits->processes->value);
    default:
        return status->fault;
    }
}

/* Stopping a job cuts its feed short, and the sandbox may notice that before the order. */
static bool was_stopped(const SandboxEnd *end)
{
    return end->cause == END_ORDERED ||
           ((end->cause == END_EXEC_FAILED || end->cause == END_INPUT_FAILED ||
             end->cause == END_RESTORE_FAILED) &&
            end->code == EPIPE);
}

Paddock__Ending *ending_describe(Arena *arena, const SandboxStatus *status,
                                 const Manifest *manifest, Paddock__Ending__Reason ordered)
{
    const SandboxEnd *end = &status->end;
    Paddock__Ending *ending = message_new(arena, ending);
    if (end->exit_code >= 0)
        ending->exit_code = message_count(arena, end->exit_code);
    if (end->signal > 0)
        ending->signal = message_count(arena, end->signal);

    if (ordered != PADDOCK__ENDING__REASON__NO_REASON && was_stopped(end)) {
        ending->reason = ordered;
    } else {
        ending->reason = reasons[MIN(end->cause, END_FAULT)];
        ending_remark(arena, ending, explain(arena, status, manifest));
    }
    return ending;
}

Paddock__Checkpoint__Cause ending_checkpoint_cause(const Paddock__Ending *ending,
                                                   const Paddock__JobSpec *spec, bool met_ceiling)
{
    switch (ending->reason) {
    case PADDOCK__ENDING__REASON__WALL_LIMIT ... PADDOCK__ENDING__REASON__BUDGET:
    case PADDOCK__ENDING__REASON__TOKEN_LIMIT:
    case PADDOCK__ENDING__REASON__CALL_LIMIT:
        return CAUSE(CEILING);
    case PADDOCK__ENDING__REASON__CANCELLED:
    case PADDOCK__ENDING__REASON__HALTED:
        return CAUSE(NO_CAUSE);
    default:
        if (ending->reason == PADDOCK__ENDING__REASON__EXIT && ending->exit_code &&
            ending->exit_code->value == 0)
            return spec->checkpoint && spec->checkpoint->at_end ? CAUSE(END) : CAUSE(NO_CAUSE);
        return met_ceiling ? CAUSE(CEILING) : CAUSE(NO_CAUSE);
    }
}

void ending_remark(Arena *arena, Paddock__Ending *ending, const char *text)
{
    if (!text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    ending->message =
        arena_printf(arena, "%s%s%s", ending->message, *ending->message ? "; " : "", valid);
}
