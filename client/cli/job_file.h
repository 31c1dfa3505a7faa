/* A file of jobs of any length: read once, checked as far as needs no broker, and then spooled. */
#pragma once

#include "client/cli/inputs.h"
#include "client/cli/message_file.h"
#include "client/cli/spool.h"

typedef enum {
    MARK_TYPICAL = 1 << 0,      /* the broker would judge it as it does an earlier job */
    MARK_REPEAT = 1 << 1,       /* an earlier job with its key or id is the same job */
    MARK_CHILD = 1 << 2,        /* it has `after` or `workspace` */
    MARK_OUTER_PARENT = 1 << 3, /* and that names a job that is not in the file */
    MARK_VISITING = 1 << 4,     /* these two: while the jobs are put in order */
    MARK_VISITED = 1 << 5,
} JobMark;

typedef struct {
    int line;
    uint32_t tenant : 24; /* its number in the file; 0 if the job names none */
    uint32_t marks : 8;
} JobEntry;

typedef enum {
    NAME_KEY,
    NAME_ID,
    NAME_CUSTOM_ID
} NameKind;

/* A name that a job has. It is kept as a hash, so that a long one takes no more memory. */
typedef struct {
    uint8_t hash[12];
    uint32_t index;
} JobAlias;

typedef struct {
    MessageFile source; /* its name and faults, and the fields' lines of its first jobs */
    Inputs *inputs;
    bool is_openai;
    Spool *specs;        /* without `inputs` */
    GArray *entries;     /* of JobEntry */
    GArray *aliases;     /* of JobAlias */
    GPtrArray *tenants;  /* their names by number, after "" */
    uint32_t own_tenant; /* the number that stands for 0 too */
    GArray *order;       /* every index, with parents before their children; see kinship.h */
} JobFile;

/*
 * Reads the file that the invocation names, with its flags --file, --route and --output-limit. A
 * faulty job is left out, and added to the faults. May connect, to learn the token's tenant.
 */
MUST_CHECK bool job_file_read(JobFile *file, Invocation *invocation, Error *err);
void job_file_clear(JobFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobFile, job_file_clear)

static inline JobEntry *job_file_entry(const JobFile *file, uint32_t index)
{
    return &g_array_index(file->entries, JobEntry, index);
}

/* Equal for the jobs of one tenant, whether they name it or not. */
uint32_t job_file_tenant(const JobFile *file, uint32_t index);

/* An id may be in any of its spellings. */
JobAlias job_file_alias(NameKind kind, const char *name, uint32_t index);

/* If the text starts with a field's path, it gets that field's line, where that has been kept. */
void job_file_fault(JobFile *file, uint32_t index, const char *text);
