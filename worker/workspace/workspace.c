#include "worker/workspace/workspace.h"

#include "worker/sandbox/descriptor.h"
#include "worker/workspace/changes.h"

struct Workspace {
    Gate *gate;
    Sandbox *sandbox;
    Filling filling;
    Baseline baseline;
    Saver *saver; /* NULL until a checkpoint may be due */
    bool hurries;

    /* Once the job is dead. */
    int reader;
    bool is_unreadable;
    bool wants_last; /* checkpoint, if there is a cause */
    const char *remark;
    Changes *changes;
};

bool workspace_needs_dates(const Paddock__JobSpec *spec, Filling filling)
{
    for (size_t i = 0; i < filling.file_count; i++)
        if (comparison_needs_dates(spec->files[i]->value))
            return true;
    return filling.archive != NULL;
}

static bool is_replay(const Paddock__JobSpec *spec)
{
    return spec->lineage && spec->lineage->replay;
}

static Saver *saver_of(Workspace *workspace)
{
    if (!workspace->saver)
        workspace->saver = saver_new(workspace->gate, workspace->sandbox);
    return workspace->saver;
}

Workspace *workspace_new(Gate *gate, Sandbox *sandbox, Filling filling)
{
    Workspace *workspace = g_new(Workspace, 1);
    *workspace = (Workspace){gate, sandbox, filling, .reader = -1};
    if (gate->spec->checkpoint && !is_replay(gate->spec))
        saver_of(workspace);
    return workspace;
}

void workspace_free(Workspace *workspace)
{
    if (!workspace)
        return;
    changes_free(workspace->changes);
    saver_free(workspace->saver);
    descriptor_close(&workspace->reader);
    baseline_clear(&workspace->baseline);
    g_free(workspace);
}

Baseline *workspace_baseline(Workspace *workspace)
{
    return &workspace->baseline;
}

void workspace_ask(Workspace *workspace)
{
    static const Error in_replay = {ERROR_CONFLICT, "a replay takes no checkpoints"};
    if (is_replay(workspace->gate->spec))
        gate_checkpointed(workspace->gate, NULL, &in_replay);
    else if (!sandbox_status(workspace->sandbox)->has_ended)
        saver_ask(saver_of(workspace));
}

void workspace_hurry(Workspace *workspace)
{
    workspace->hurries = true;
    if (workspace->changes)
        changes_hurry(workspace->changes);
}

static void start_changes(Workspace *workspace)
{
    const Paddock__JobSpec *spec = workspace->gate->spec;
    for (size_t i = 0; i < workspace->filling.file_count; i++)
        baseline_add_file(&workspace->baseline, spec->files[i]->key, spec->files[i]->value);
    if (workspace->reader < 0 && !workspace->baseline.originals)
        return;
    Comparison comparison = {workspace->reader, &workspace->baseline, workspace->filling.archive,
                             spec->limits->disk->bytes, workspace->hurries};
    workspace->changes = changes_start(workspace->gate, &comparison);
}

void workspace_end(Workspace *workspace)
{
    WorkspaceState state = sandbox_status(workspace->sandbox)->workspace;
    workspace->reader = sandbox_take_reader(workspace->sandbox);
    if (state != WORKSPACE_HAS_FILES)
        descriptor_close(&workspace->reader);
    if (workspace->saver)
        saver_stop(workspace->saver, workspace->hurries);

    /* A workspace that was still being filled is no state to go on from, and not the job's work. */
    if (state == WORKSPACE_UNFILLED)
        return;
    workspace->wants_last = !is_replay(workspace->gate->spec);
    workspace->is_unreadable = state == WORKSPACE_HAS_FILES && workspace->reader < 0;
    if (workspace->is_unreadable)
        recorder_remark(workspace->gate->recorder, 0, "the worker could not read the job's files");
    else
        start_changes(workspace);
}

static void save_last(Workspace *workspace, Paddock__Checkpoint__Cause cause)
{
    workspace->wants_last = false;
    if (workspace->is_unreadable) {
        workspace->remark = "no checkpoint was saved: the worker could not read the job's files";
        return;
    }
    saver_stop(saver_of(workspace), true);
    saver_save_last(workspace->saver, descriptor_take(&workspace->reader), cause);
}

static bool is_saving(const Workspace *workspace)
{
    return workspace->saver && !saver_is_idle(workspace->saver);
}

bool workspace_settle(Workspace *workspace, Paddock__Checkpoint__Cause cause)
{
    if ((workspace->changes && !changes_settle(workspace->changes)) || is_saving(workspace))
        return false;
    if (workspace->wants_last && cause != CAUSE(NO_CAUSE))
        save_last(workspace, cause);
    return !is_saving(workspace);
}

const char *workspace_remark(const Workspace *workspace)
{
    return workspace->saver && saver_remark(workspace->saver) ? saver_remark(workspace->saver)
                                                              : workspace->remark;
}
