#include "tests/support/clock.h"

#include <signal.h>

void clock_set(Stack *stack, const char *time)
{
    stack_ok(stack,
             "printf '%%+d\\n' $(($(date -d '%s' +%%s) - $(date +%%s))) > clock.new;"
             "mv clock.new clock",
             time);
}

/* The sanitizers' runtime wants to be loaded first, and works though it is not. */
static void launch(Stack *stack, const char *endpoint)
{
    stack_ok(stack,
             "rm -f ready; LD_PRELOAD='/usr/$LIB/faketime/libfaketimeMT.so.1' FAKETIME_NO_CACHE=1"
             " FAKETIME_TIMESTAMP_FILE=\"$PWD/clock\" FAKETIME_DONT_FAKE_MONOTONIC=1"
             " ASAN_OPTIONS=\"$ASAN_OPTIONS:verify_asan_link_order=0\" env -u PADDOCK_HTTP"
             " paddock broker --listen '%s' --ready-fd 3 3>ready &>clock.log & echo $! > clock.pid",
             endpoint);
    stack_eventually(
        stack, "test -s ready && grep 'active in term' clock.log || { cat clock.log; false; }");
}

void clock_start_broker(Stack *stack)
{
    /* With its connection gone, the frozen broker's term is over at once. */
    cr_assert_eq(kill(stack_pid(stack, "broker"), SIGSTOP), 0);
    stack_sql(stack, "select pg_terminate_backend(backend) from paddock.term");
    launch(stack, "tcp://127.0.0.1:*");
    stack_set_variable(stack, "PADDOCK_URL",
                       stack_ok(stack, "grep -o 'tcp://[0-9.:]*' ready | tr -d '\\n'"));
}

static void end(Stack *stack, const char *signal_name)
{
    stack_ok(stack, "kill -%s $(cat clock.pid)", signal_name);
    stack_eventually(stack, "! grep -v ') Z' /proc/$(cat clock.pid)/stat");
    stack_ok(stack, "! grep -A30 -E 'Sanitizer|runtime error' clock.log");
}

void clock_restart_broker(Stack *stack, const char *time)
{
    end(stack, "KILL");
    if (time)
        clock_set(stack, time);
    launch(stack, stack_variable(stack, "PADDOCK_URL"));
}

void clock_stop_broker(Stack *stack)
{
    end(stack, "TERM");
    cr_assert_eq(kill(stack_pid(stack, "broker"), SIGCONT), 0);
}
