#include "worker/sandbox/collector.h"

#include "worker/sandbox/descriptor.h"
#include "worker/sandbox/file.h"
#include "worker/sandbox/pattern.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* No job's limit covers the collector, so it has its own bound on processor time. */
enum {
    MAX_DEPTH = 64,

    MAX_CPU_SECONDS = 60
};

typedef struct {
    int harvest;
    char *patterns;
    size_t patterns_size;
    uint64_t bytes_left;
    unsigned files;
    uint64_t skipped;
    char path[ENTRY_PATH_MAX + 1];
} Collector;

static bool read_patterns(Collector *collector)
{
    collector->patterns = calloc(HARVEST_PATTERNS_MAX_SIZE + 1, 1);
    ssize_t got = collector->patterns ? 1 : -1;
    while (got > 0) {
        got = read(collector->harvest, collector->patterns + collector->patterns_size,
                   HARVEST_PATTERNS_MAX_SIZE - collector->patterns_size);
        collector->patterns_size += got > 0 ? got : 0;
    }
    return got == 0;
}

static PatternMatch best_match(const Collector *collector)
{
    PatternMatch best = PATTERN_MISSES;
    const char *end = collector->patterns + collector->patterns_size;
    for (const char *pattern = collector->patterns; pattern < end; pattern += strlen(pattern) + 1) {
        PatternMatch match = pattern_match(pattern, collector->path);
        best = match > best ? match : best;
    }
    return best;
}

static bool send_entry(const Collector *collector, EntryHeader entry)
{
    entry.path_size = strlen(collector->path);
    return descriptor_write_all(collector->harvest, &entry, sizeof entry) &&
           descriptor_write_all(collector->harvest, collector->path, entry.path_size);
}

static bool skip(Collector *collector)
{
    return collector->skipped++ > 0 || send_entry(collector, (EntryHeader){.kind = ENTRY_SKIPPED});
}

static bool send_file(Collector *collector, int folder, const char *name, const struct stat *status)
{
    if (collector->files == HARVEST_MAX_FILES || (uint64_t)status->st_size > collector->bytes_left)
        return skip(collector);
    AUTO_CLOSE int file = file_open_beneath(folder, name, O_RDONLY | O_NONBLOCK);
    if (file < 0)
        return skip(collector);

    collector->files++;
    collector->bytes_left -= status->st_size;
    EntryHeader entry = {
        .kind = ENTRY_FILE, .executable = !!(status->st_mode & S_IXUSR), .size = status->st_size};
    return send_entry(collector, entry) && descriptor_copy(file, collector->harvest, entry.size);
}

static bool walk(Collector *collector, int folder, int depth);

static bool visit(Collector *collector, int folder, const char *name, int depth)
{
    PatternMatch match = best_match(collector);
    struct stat status;
    if (match == PATTERN_MISSES || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return true;
    if (S_ISREG(status.st_mode) && match == PATTERN_SELECTS)
        return send_file(collector, folder, name, &status);
    if (!S_ISDIR(status.st_mode))
        return true;

    AUTO_CLOSE int child =
        depth < MAX_DEPTH ? file_open_beneath(folder, name, O_PATH | O_DIRECTORY) : -1;
    return child < 0 ? skip(collector) : walk(collector, child, depth + 1);
}

static bool walk(Collector *collector, int folder, int depth)
{
    AUTO_CLOSEDIR DIR *listing = file_open_listing(folder, ".");
    if (!listing)
        return false;

    size_t length = strlen(collector->path);
    int room = (int)(sizeof collector->path - length);
    for (struct dirent *entry; (entry = file_next_entry(listing));) {
        bool fits = snprintf(collector->path + length, room, "%s%s", length ? "/" : "",
                             entry->d_name) < room;
        if (!(fits ? visit(collector, folder, entry->d_name, depth) : skip(collector)))
            return false;
    }
    collector->path[length] = '\0';
    return true;
}

static bool collect(const CollectorPlan *plan)
{
    Fault fault;
    Collector collector = {.harvest = plan->harvest, .bytes_left = plan->max_bytes};
    const int kept[] = {plan->workspace, plan->harvest};
    const struct rlimit cpu = {MAX_CPU_SECONDS, MAX_CPU_SECONDS};
    if (!descriptor_close_others(kept, COUNT_OF(kept)) || setrlimit(RLIMIT_CPU, &cpu) < 0)
        return false;

    return identity_assume_reader(plan->identity, &fault) && read_patterns(&collector) &&
           walk(&collector, plan->workspace, 0) &&
           send_entry(&collector, (EntryHeader){.kind = ENTRY_END, .size = collector.skipped});
}

void collector_run(const CollectorPlan *plan)
{
    _exit(collect(plan) ? EXIT_SUCCESS : EXIT_FAILURE);
}
