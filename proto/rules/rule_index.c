#include "proto/rules/rule_index.h"

#include <stdint.h>

#include "proto/rules/wildcard.h"

enum {
    RUN_BYTES = 4,
    BUCKETS_PER_FILING = 8
};

/* Runs that share a bucket are not told apart: that only costs a visit. */
struct RuleIndex {
    unsigned bits;
    unsigned *firsts; /* by bucket, and then one for the filings with no run */
    struct {
        unsigned rule, next;
    } * links; /* from 1 */
};

/* A text is read as if between slashes, so that a short one has runs, and "/a" those of "/a/". */
typedef struct {
    const char *at;
    unsigned field;
    bool is_pattern;
    uint32_t window;
    size_t known; /* how many of the latest bytes are not wildcards */
} Runs;

static Runs runs_of(const Term *term, bool is_pattern)
{
    return (Runs){term->text, term->field, is_pattern, '/' * 0x01010101U, RUN_BYTES};
}

static inline bool next_bucket(const RuleIndex *index, Runs *runs, size_t *ret_bucket)
{
    while (runs->at) {
        uint8_t byte = *runs->at ?: '/';
        runs->at = *runs->at ? runs->at + 1 : NULL;
        runs->window = runs->window << 8 | byte;
        runs->known = runs->is_pattern && byte == WILD ? 0 : runs->known + 1;
        if (runs->known >= RUN_BYTES) {
            uint64_t key = (uint64_t)runs->field << 32 | runs->window;
            *ret_bucket = key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - index->bits);
            return true;
        }
    }
    return false;
}

static size_t bucket_count(const RuleIndex *index)
{
    return (size_t)1 << index->bits;
}

static size_t rarest_bucket(const RuleIndex *index, const Filing *filing, const unsigned *uses)
{
    size_t rarest = bucket_count(index), bucket = 0;
    for (size_t i = 0; i < filing->count; i++)
        for (Runs runs = runs_of(&filing->terms[i], true); next_bucket(index, &runs, &bucket);)
            if (uses[bucket] <= uses[rarest])
                rarest = bucket;
    return rarest;
}

RuleIndex *rule_index_new(Arena *arena, const Filing *filings, size_t count)
{
    RuleIndex *index = arena_array(arena, RuleIndex, 1);
    index->bits = g_bit_storage(count * BUCKETS_PER_FILING);
    index->firsts = arena_array(arena, unsigned, bucket_count(index) + 1);
    index->links = arena_alloc(arena, sizeof *index->links * (count + 1));

    g_autofree unsigned *uses = g_new0(unsigned, bucket_count(index) + 1);
    uses[bucket_count(index)] = G_MAXUINT;
    size_t bucket = 0;
    for (const Filing *filing = filings; filing < filings + count; filing++)
        for (size_t i = 0; i < filing->count; i++)
            for (Runs runs = runs_of(&filing->terms[i], true); next_bucket(index, &runs, &bucket);)
                uses[bucket]++;

    /* Backwards, so that each bucket lists its rules in their order. */
    for (size_t link = count; link > 0; link--) {
        unsigned *first = &index->firsts[rarest_bucket(index, &filings[link - 1], uses)];
        index->links[link].rule = filings[link - 1].rule;
        index->links[link].next = *first;
        *first = link;
    }
    return index;
}

void rule_index_search(const RuleIndex *index, Arena *scratch, const Term *texts, size_t count,
                       void (*visit)(unsigned rule, void *context), void *context)
{
    for (unsigned link = index->firsts[bucket_count(index)]; link; link = index->links[link].next)
        visit(index->links[link].rule, context);

    uint8_t *seen = arena_alloc(scratch, bucket_count(index) / 8 + 1);
    size_t bucket = 0;
    for (size_t i = 0; i < count; i++) {
        for (Runs runs = runs_of(&texts[i], false); next_bucket(index, &runs, &bucket);) {
            if (seen[bucket / 8] & 1U << bucket % 8)
                continue;
            seen[bucket / 8] |= 1U << bucket % 8;
            for (unsigned link = index->firsts[bucket]; link; link = index->links[link].next)
                visit(index->links[link].rule, context);
        }
    }
}
