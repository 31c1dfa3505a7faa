/*
 * A real stack for one test: `paddock dev` from this build, in a fresh temporary folder.
 *
 *     g_autoptr(Stack) stack = stack_start("--slots 2", "PADDOCK_LEASE=2s", NULL);
 *     cr_assert_str_eq(stack_ok(stack, "paddock run -- echo %d", 1), "1\n");
 *
 * Any function fails the test if it cannot do its work. The stack owns everything that they return.
 * However the test ends, the processes started here are stopped and the folder is removed.
 */
#pragma once

#include <criterion/criterion.h>
#include <sys/types.h>

#include "proto/mapping/tree.h"

typedef struct Stack Stack;

typedef struct {
    int status; /* the exit code, or 128 + the signal */
    const char *out, *err;
    size_t out_size;
} Outcome;

/* `flags` are shell words for `paddock dev`. NAME=value variables follow, and then NULL. */
Stack *stack_start(const char *flags, ...) G_GNUC_NULL_TERMINATED;

/* Fails the test if a daemon crashed, logged a sanitizer's report or did not stop cleanly. */
void stack_free(Stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_free)

/* The same in steps, in which `paddock dev` makes its own cluster: the folder alone, then `paddock
 * dev` up and down, as often as needed. */
Stack *stack_new(void);
void stack_up(Stack *stack, const char *flags);
void stack_down(Stack *stack);

/* Commands get DIR/env's variables, PADDOCK_DIR, and this build and PostgreSQL on their PATH. */
const char *stack_variable(const Stack *stack, const char *name);
void stack_set_variable(Stack *stack, const char *name, const char *value); /* NULL unsets it */

/* Runs a bash command in the scratch folder, with no input. stack_ok wants 0, and gives stdout. */
Outcome stack_run(Stack *stack, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *stack_ok(Stack *stack, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Repeats it until it exits with 0, for up to 30 seconds, and gives stdout. */
const char *stack_eventually(Stack *stack, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* stack_ok for a command that prints one JSON object. */
json_object *stack_json(Stack *stack, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* An array of the objects in `text`, one to a line. */
json_object *stack_json_lines(Stack *stack, const char *text);
/* The value at a JSON pointer such as "/0/usage/cpu_seconds", as text; "" if there is none. */
const char *json_at(json_object *tree, const char *pointer);

/* The rows as `psql -At` prints them, without the last newline. */
const char *stack_sql(Stack *stack, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same as another login: all that psql prints, errors too. */
const char *stack_sql_as(Stack *stack, const char *login, const char *sql);

/* A path in the scratch folder. stack_write makes the file and its folders, and gives the path. */
const char *stack_path(Stack *stack, const char *name);
const char *stack_write(Stack *stack, const char *name, const char *text);

/* Of "dev", "postgres", "broker" or "worker". */
pid_t stack_pid(Stack *stack, const char *daemon);
/* SIGKILL. Waits until a daemon's successor has been started; for "dev", until it is dead. */
void stack_kill(Stack *stack, const char *daemon);

/*
 * A further `paddock worker`, ready when this returns, whose log is DIR/extra-worker.log. After
 * SIGTERM it must exit with 0. One that is left running is stopped with the stack.
 */
pid_t stack_start_worker(Stack *stack, const char *flags);
void stack_stop_worker(Stack *stack, pid_t worker, int signal_number);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_text = (text);                                                           \
        cr_assert(strstr(whole_text, part), "\"%s\" is not in:\n%s", part, whole_text);            \
    } while (0)
