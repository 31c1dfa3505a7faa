#include "worker/attempt/censor.h"

enum {
    MOST_REMARKS = 100
};

struct Censor {
    Scope *scope;
    MaskerSink *sink;
    void *context;
    const char *name;
    Masker *masker;
    Patterns *patterns;
    Scanner *scanner; /* NULL while no pattern covers output */
    unsigned remarks;
    bool has_masked, is_blocked;
};

static void block(Censor *censor, const Error *err)
{
    g_autofree char *what = g_strdup_printf("%s is withheld", censor->name);
    g_autofree char *sentence = g_strdup_printf("%s: %s", what, err->message);
    censor->is_blocked = true;
    recorder_remark(censor->scope->gate->recorder, 0, sentence);
    scope_fail(censor->scope, PADDOCK__ENDING__REASON__DENIED, what, err);
}

static void remark_on_masks(Censor *censor)
{
    if (censor->has_masked || scanner_mask_count(censor->scanner) == 0)
        return;
    censor->has_masked = true;
    g_autofree char *sentence =
        g_strdup_printf("a deny pattern has masked part of %s", censor->name);
    if (++censor->remarks <= MOST_REMARKS)
        recorder_remark(censor->scope->gate->recorder, 0, sentence);
}

static void end_scan(Censor *censor)
{
    Error err;
    if (censor->scanner && !censor->is_blocked && !scanner_finish(censor->scanner, &err))
        block(censor, &err);
    if (censor->scanner)
        remark_on_masks(censor);
    g_clear_pointer(&censor->scanner, scanner_free);
    g_clear_pointer(&censor->patterns, patterns_unref);
}

static void follow_patterns(Censor *censor)
{
    Patterns *patterns = censor->scope->gate->patterns;
    if (patterns == censor->patterns)
        return;
    end_scan(censor);
    censor->patterns = patterns_ref(patterns);
    if (patterns_cover(patterns, PLACE(OUTPUT)))
        censor->scanner = scanner_new(patterns, PLACE(OUTPUT), censor->sink, censor->context);
}

static void on_masked(void *context, const void *data, size_t size)
{
    Censor *censor = context;
    Error err;
    follow_patterns(censor);
    if (censor->is_blocked)
        return;
    if (!censor->scanner)
        censor->sink(censor->context, data, size);
    else if (scanner_write(censor->scanner, data, size, &err))
        remark_on_masks(censor);
    else
        block(censor, &err);
}

Censor *censor_new(Scope *scope, MaskerSink *sink, void *context)
{
    Censor *censor = g_new(Censor, 1);
    *censor = (Censor){scope, sink, context, .masker = masker_new(scope->masks, on_masked, censor)};
    return censor;
}

void censor_free(Censor *censor)
{
    masker_free(censor->masker);
    g_clear_pointer(&censor->scanner, scanner_free);
    patterns_unref(censor->patterns);
    g_free(censor);
}

void censor_start(Censor *censor, const char *name)
{
    censor->name = name;
    censor->has_masked = false;
}

void censor_write(Censor *censor, const void *data, size_t size)
{
    masker_write(censor->masker, data, size);
}

void censor_finish(Censor *censor)
{
    masker_finish(censor->masker);
    end_scan(censor);
}
