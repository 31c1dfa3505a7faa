#include "tests/support/stack.h"

#include <signal.h>

#include "common/base/units.h"
#include "tests/support/shell.h"

#define PATIENCE_US (30 * SECOND_US)
#define POLL_US (20 * MILLISECOND_US)

/* Declares `text` as the calling function's formatted arguments. */
#define FORMAT_ARGUMENTS(text)                                                                     \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *(text) = g_strdup_vprintf(format, arguments);                                 \
    va_end(arguments)

static const char *const logs[] = {"dev.log", "broker.log", "worker.log", "extra-worker.log"};

struct Stack {
    Shell shell;
    char *folder;
    pid_t dev;       /* 0 while it is down */
    GSList *workers; /* the further ones that are running */
    json_object *trees;
};

static const char *folder_file(Stack *stack, const char *name)
{
    return arena_printf(stack->shell.arena, "%s/%s", stack->folder, name);
}

static const char *read_file(Stack *stack, const char *name)
{
    return shell_read(&stack->shell, folder_file(stack, name));
}

/* For failure messages, since the folder does not outlive the test. */
static const char *log_tails(Stack *stack)
{
    enum {
        TAIL_BYTES = 1500
    };
    const char *tails = "";
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++) {
        const char *log = read_file(stack, logs[i]);
        if (*log)
            tails = arena_printf(stack->shell.arena, "%s--- %s\n%s", tails, logs[i],
                                 log + strlen(log) - MIN(strlen(log), TAIL_BYTES));
    }
    return tails;
}

Stack *stack_new(void)
{
    Stack *stack = g_new0(Stack, 1);
    shell_open(&stack->shell);
    stack->trees = json_object_new_array();
    stack->folder = arena_printf(stack->shell.arena, "%s/stack", stack->shell.root);
    cr_assert_eq(g_mkdir_with_parents(stack->folder, 0700), 0);
    stack_set_variable(stack, "PADDOCK_DIR", stack->folder);
    return stack;
}

static void assign(Stack *stack, const char *assignment)
{
    g_auto(GStrv) halves = g_strsplit(assignment, "=", 2);
    if (halves[1])
        stack_set_variable(stack, halves[0], halves[1]);
}

void stack_up(Stack *stack, const char *flags)
{
    g_autofree char *command = g_strdup_printf("paddock dev %s", flags);
    stack->dev = shell_start_daemon(&stack->shell, command, folder_file(stack, "dev.log"));
    g_auto(GStrv) words = NULL;
    cr_assert(g_shell_parse_argv(read_file(stack, "env"), NULL, &words, NULL));
    for (char **word = words; *word; word++)
        assign(stack, *word);
}

Stack *stack_start(const char *flags, ...)
{
    Stack *stack = stack_new();
    va_list variables;
    va_start(variables, flags);
    for (const char *variable = NULL; (variable = va_arg(variables, const char *));)
        assign(stack, variable);
    va_end(variables);
    stack_ok(stack, SOURCE_DIR "/tests/support/empty-cluster " BUILD_DIR
                               "/tests/cluster \"$PADDOCK_DIR\"");
    stack_up(stack, flags);
    return stack;
}

void stack_down(Stack *stack)
{
    while (stack->workers)
        stack_stop_worker(stack, GPOINTER_TO_INT(stack->workers->data), SIGTERM);
    if (stack->dev == 0)
        return;
    kill(stack->dev, SIGTERM);
    int status = shell_wait(stack->dev);
    stack->dev = 0;
    cr_expect_eq(status, 0, "paddock dev ended with %d\n%s", status, log_tails(stack));
}

void stack_free(Stack *stack)
{
    static const char *const crashes[] = {"SIGABRT", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL"};
    stack_down(stack);
    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++)
        shell_expect_no_sanitizer_report(logs[i], read_file(stack, logs[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        cr_expect_null(strstr(read_file(stack, "dev.log"), crashes[i]), "a daemon crashed\n%s",
                       log_tails(stack));
    json_object_put(stack->trees);
    shell_close(&stack->shell);
    g_free(stack);
}

const char *stack_variable(const Stack *stack, const char *name)
{
    const char *value = g_environ_getenv(stack->shell.environment, name);
    cr_assert(value, "the stack has no variable %s", name);
    return arena_strdup(stack->shell.arena, value);
}

void stack_set_variable(Stack *stack, const char *name, const char *value)
{
    char **before = stack->shell.environment;
    stack->shell.environment =
        value ? g_environ_setenv(before, name, value, true) : g_environ_unsetenv(before, name);
}

Outcome stack_run(Stack *stack, const char *format, ...)
{
    FORMAT_ARGUMENTS(command);
    return shell_run(&stack->shell, command);
}

static const char *run_until_ok(Stack *stack, const char *command, int64_t patience_us)
{
    int64_t until_us = g_get_monotonic_time() + patience_us;
    Outcome outcome = shell_run(&stack->shell, command);
    while (outcome.status != 0 && g_get_monotonic_time() < until_us) {
        g_usleep(POLL_US);
        outcome = shell_run(&stack->shell, command);
    }
    if (outcome.status != 0)
        cr_assert_fail("%s\nended with %d:\n%.2000s%.2000s%s", command, outcome.status, outcome.out,
                       outcome.err, log_tails(stack));
    return outcome.out;
}

const char *stack_ok(Stack *stack, const char *format, ...)
{
    FORMAT_ARGUMENTS(command);
    return run_until_ok(stack, command, 0);
}

const char *stack_eventually(Stack *stack, const char *format, ...)
{
    FORMAT_ARGUMENTS(command);
    return run_until_ok(stack, command, PATIENCE_US);
}

json_object *stack_json_lines(Stack *stack, const char *text)
{
    json_object *objects = json_object_new_array();
    json_object_array_add(stack->trees, objects);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && (**line || line[1]); line++) {
        json_object *object = json_tokener_parse(*line);
        if (!json_object_is_type(object, json_type_object))
            cr_assert_fail("this line is not a JSON object: %s", *line);
        json_object_array_add(objects, object);
    }
    return objects;
}

json_object *stack_json(Stack *stack, const char *format, ...)
{
    FORMAT_ARGUMENTS(command);
    const char *output = run_until_ok(stack, command, 0);
    json_object *objects = stack_json_lines(stack, output);
    cr_assert_eq(json_object_array_length(objects), 1, "%s printed:\n%s", command, output);
    return json_object_array_get_idx(objects, 0);
}

const char *json_at(json_object *tree, const char *pointer)
{
    json_object *found = NULL;
    return json_pointer_get(tree, pointer, &found) == 0 && found ? json_object_get_string(found)
                                                                 : "";
}

const char *stack_sql(Stack *stack, const char *format, ...)
{
    FORMAT_ARGUMENTS(query);
    g_autofree char *quoted = g_shell_quote(query);
    char *rows = (char *)stack_ok(stack, "psql -XAtq \"$PADDOCK_DATABASE\" -c %s", quoted);
    if (g_str_has_suffix(rows, "\n"))
        rows[strlen(rows) - 1] = '\0';
    return rows;
}

const char *stack_path(Stack *stack, const char *name)
{
    return arena_printf(stack->shell.arena, "%s/%s", stack->shell.scratch, name);
}

const char *stack_write(Stack *stack, const char *name, const char *text)
{
    const char *path = stack_path(stack, name);
    g_autofree char *folder = g_path_get_dirname(path);
    cr_assert(g_mkdir_with_parents(folder, 0755) == 0 && g_file_set_contents(path, text, -1, NULL),
              "cannot write %s", path);
    return path;
}

/* Waits for a pid other than `previous`. */
static pid_t await_pid(Stack *stack, const char *daemon, pid_t previous)
{
    const char *name = g_str_equal(daemon, "postgres")
                           ? "postgres/postmaster.pid"
                           : arena_printf(stack->shell.arena, "%s.pid", daemon);
    for (int64_t until_us = g_get_monotonic_time() + PATIENCE_US;; g_usleep(POLL_US)) {
        pid_t pid = (pid_t)g_ascii_strtoll(read_file(stack, name), NULL, 10);
        if (pid > 0 && pid != previous)
            return pid;
        if (g_get_monotonic_time() > until_us)
            cr_assert_fail("no %s is running\n%s", daemon, log_tails(stack));
    }
}

pid_t stack_pid(Stack *stack, const char *daemon)
{
    cr_assert_neq(stack->dev, 0, "the stack is down");
    return g_str_equal(daemon, "dev") ? stack->dev : await_pid(stack, daemon, 0);
}

void stack_kill(Stack *stack, const char *daemon)
{
    pid_t pid = stack_pid(stack, daemon);
    cr_assert_eq(kill(pid, SIGKILL), 0);
    if (pid != stack->dev) {
        await_pid(stack, daemon, pid);
        return;
    }
    shell_wait(pid);
    stack->dev = 0;
}

pid_t stack_start_worker(Stack *stack, const char *flags)
{
    g_autofree char *command =
        g_strdup_printf("env -u PADDOCK_DATABASE -u PADDOCK_KEY_FILE "
                        "PADDOCK_TOKEN=\"$(cat \"$PADDOCK_DIR/worker.token\")\" paddock worker %s",
                        flags);
    pid_t pid = shell_start_daemon(&stack->shell, command, folder_file(stack, "extra-worker.log"));
    stack->workers = g_slist_prepend(stack->workers, GINT_TO_POINTER(pid));
    return pid;
}

void stack_stop_worker(Stack *stack, pid_t worker, int signal_number)
{
    cr_assert(g_slist_find(stack->workers, GINT_TO_POINTER(worker)), "no such worker is running");
    stack->workers = g_slist_remove(stack->workers, GINT_TO_POINTER(worker));
    kill(worker, SIGCONT);
    kill(worker, signal_number);
    int status = shell_wait(worker);
    if (signal_number == SIGTERM)
        cr_expect_eq(status, 0, "the worker ended with %d\n%s", status, log_tails(stack));
}

const char *stack_sql_as(Stack *stack, const char *login, const char *sql)
{
    g_autofree char *quoted = g_shell_quote(sql);
    return stack_run(
               stack,
               "psql -XAtq \"$PADDOCK_DATABASE\" -c 'set session authorization %s' -c %s 2>&1",
               login, quoted)
        .out;
}
