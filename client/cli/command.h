/* The commands of `paddock`. Each is defined beside its handler, and listed in commands.def. */
#pragma once

#include "client/cli/invocation.h"

#define EXAMPLE_ID "01a5b3c0-7e2d-7c41-9f0a-3b6d8e1f2a45"

enum {
    ANY_NUMBER = INT_MAX
};

typedef struct {
    const char *name;      /* "get", or "secret set" */
    const char *arguments; /* as help shows them */
    const char *summary;   /* one line */
    const char *details;   /* for the command's own help; may be NULL */
    const char *example;
    const Flag *flags;
    int least_words, most_words;
    bool takes_program; /* its words are a command line */
    bool exits_as_job;  /* so its own failure is EXIT_PADDOCK */
    bool (*run)(Invocation *invocation, Error *err);
    /* Instead of `run`: the program that replaces this one, and whether it is told `name`. */
    const char *program;
    bool program_takes_name;
} Command;

#define HEADING(text)
#define COMMAND(id) extern const Command command_##id;
#include "client/cli/commands.def"
#undef COMMAND
#undef HEADING

/* Finds the command in the arguments and runs it. Returns the exit code. */
int command_main(int argc, char **argv);
