/* What the worker and the launcher say to each other. Both come from one build and run on one host,
 * so messages are plain structs, one to a packet.
 *
 * The worker runs `paddock-launcher SLOTS [FOLDER...]` with a SOCK_SEQPACKET socket as descriptor
 * LAUNCHER_SOCKET. The first notice is READY or REFUSED. When the socket closes, the launcher kills
 * every sandbox, removes what it made and exits.
 *
 * No order or notice holds a job's content. That travels on descriptors which the launcher hands on
 * unread: the feed, to the sandbox's init, the harvest, from the collector, and a reader's socket.
 */
#pragma once

#include <stdint.h>

enum {
    LAUNCHER_SOCKET = 3,
    LAUNCHER_MAX_SLOTS = 2048,
    TENANT_TAG_SIZE = 16,
    NOTICE_TEXT_SIZE = 400,
    TERMINATE_GRACE_US = 2000000,
    /* On the sandbox's loopback. A job cannot bind a port so low, so none will want it. */
    SANDBOX_GATEWAY_PORT = 742,
};

#define SANDBOX_WORKSPACE "/workspace"
#define SANDBOX_INPUTS "/inputs"
#define SANDBOX_USER "job"
#define SANDBOX_HOSTNAME "sandbox"
#define SANDBOX_HOME "/home/" SANDBOX_USER

typedef struct {
    uint64_t wall_us;
    uint64_t cpu_us;
    uint64_t memory_bytes;
    uint64_t disk_bytes;
    uint32_t millicores;
    uint32_t processes;
} SandboxLimits;

typedef struct {
    uint64_t cpu_us;
    uint64_t wall_us; /* without the time spent frozen */
    uint64_t peak_memory_bytes;
} SandboxUsage;

/* A sandbox is frozen while either of these has been reached. */
typedef struct {
    int64_t deadline_us;  /* on CLOCK_MONOTONIC */
    int64_t allowance_us; /* of wall time; it does not cut short the grace after SIGTERM */
} Permit;

typedef enum {
    ORDER_START,     /* answered by exactly one ENDED */
    ORDER_RENEW,     /* replaces the permit */
    ORDER_SURVEY,    /* has no id; answered by a USAGE for each running job, and then SURVEYED */
    ORDER_TERMINATE, /* SIGTERM to every process, then SIGKILL after TERMINATE_GRACE_US */
    ORDER_KILL,
    /* Answered by READER, unless the job ends first; one at a time. The job is frozen from now, or
     * from when its command starts, until that reader's socket is closed. */
    ORDER_SNAPSHOT,
} OrderKind;

/* The descriptors that come with START. The harvest is left out if the job has no outputs. */
enum {
    START_FEED,
    START_STDOUT,
    START_STDERR,
    START_HARVEST,
    START_FD_COUNT
};

typedef struct {
    uint32_t kind; /* OrderKind */
    uint64_t id;   /* chosen by the worker, and never used twice */
    Permit permit;
    SandboxLimits limits;
    uint8_t tenant[TENANT_TAG_SIZE]; /* opaque; equal tags may share a network namespace in turn */
    uint32_t restores;               /* the feed starts with a checkpoint's items; see item.h */
    /* Files' times are coarse. With this the command waits for their next tick, a few milliseconds,
     * and an item's `touched` is exact. */
    uint32_t dates_files;
} Order;

typedef enum {
    END_EXIT,           /* `code` is the exit code */
    END_SIGNAL,         /* `code` is the signal */
    END_EXEC_FAILED,    /* `code` is the errno */
    END_INPUT_FAILED,   /* `code` is the errno, and `entry` counts the feed's entries before it */
    END_RESTORE_FAILED, /* `code` is the errno, and `entry` numbers the checkpoint's, from 1 */
    END_WALL_LIMIT,
    END_CPU_LIMIT,
    END_MEMORY_LIMIT,
    END_DISK_LIMIT,
    END_PROCESS_LIMIT,
    END_ORDERED, /* by TERMINATE or KILL */
    END_FAULT,   /* the host's doing and not the job's; the notice's text says what */
} EndCause;

typedef struct {
    uint32_t cause; /* EndCause */
    int32_t code;
    uint32_t entry;
    /* How the command itself ended, whatever the cause: one of these is set if it ever ran. */
    int32_t exit_code; /* or -1 */
    int32_t signal;    /* or 0 */
} SandboxEnd;

typedef struct {
    uint32_t worker_uid; /* for the worker to run as; nothing else on the host has it */
    uint32_t cgroup_version;
    uint64_t memory_bytes; /* what the host and the worker's cgroup allow */
} HostFacts;

typedef enum {
    WORKSPACE_UNFILLED, /* the job ended before it had all of its files */
    WORKSPACE_EMPTY,
    WORKSPACE_HAS_FILES,
} WorkspaceState;

typedef enum {
    NOTICE_READY,
    NOTICE_REFUSED,
    NOTICE_USAGE,
    NOTICE_SURVEYED,
    NOTICE_FROZEN,
    NOTICE_DIALLED, /* at the job's first connection to the gateway; it brings the listener */
    NOTICE_READER,  /* it brings a reader's socket, unless none could be started */
    NOTICE_ENDED    /* likewise, if the workspace has files */
} NoticeKind;

typedef struct {
    uint32_t kind; /* NoticeKind */
    uint64_t id;
    SandboxUsage usage;
    SandboxEnd end;     /* when ENDED is sent, every process of the job is dead */
    uint32_t workspace; /* ENDED: a WorkspaceState */
    HostFacts host;     /* READY */
    char text[NOTICE_TEXT_SIZE];
} Notice;

/* The feed is a FeedHeader, the arguments and then the variables as NUL-terminated strings, and
 * entries up to one of kind END. The command starts only after that last entry.
 *
 * The harvest is a stream socket. The worker writes NUL-terminated patterns and shuts its side;
 * once the job is dead, it reads entries up to one of kind END. */
typedef struct {
    uint32_t argument_count;
    uint32_t variable_count;
    uint32_t strings_size;
} FeedHeader;

typedef enum {
    ENTRY_END,
    ENTRY_FILE,
    ENTRY_STDIN,   /* feed only; it has no path */
    ENTRY_SKIPPED, /* harvest only: the first path that was left out; END's size counts them */
    ENTRY_INPUT,   /* feed only: a file whose path is relative to SANDBOX_INPUTS */
} EntryKind;

enum {
    ENTRY_PATH_MAX = 1024,
    INPUT_PATH_MAX = 256 + 1 + ENTRY_PATH_MAX, /* a parent's name, and the path of its output */
    HARVEST_MAX_FILES = 10000,
    HARVEST_PATTERNS_MAX_SIZE = 300000
};

/* Followed by the path, relative to the workspace and with no NUL, and then the content. */
typedef struct {
    uint16_t kind; /* EntryKind */
    uint16_t executable;
    uint32_t path_size;
    uint64_t size;
} EntryHeader;
