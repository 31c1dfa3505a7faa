/* The files that a job added, changed or removed, as its trace has them. */
#include "tests/support/stack.h"

TestSuite(changes, .timeout = 120);

/* Runs the jobs of a file, and gives what a filter makes of the last one's trace. */
static const char *trace_of(Stack *stack, const char *jobs, const char *filter)
{
    stack_write(stack, "jobs.yaml", jobs);
    return stack_ok(
        stack,
        "set -eo pipefail; id=$(paddock submit jobs.yaml --wait --json | jq -rs '.[-1].id');"
        "paddock trace $id --json --full | jq -j '%s'",
        filter);
}

#define FILES ".file // empty | \"\\(.kind) \\(.path)\\n\\(.diff // \"\")\""
#define REMARKS "(.remark // empty) + \"\\n\""

Test(changes, they_are_against_the_files_of_the_spec)
{
    g_autoptr(Stack) stack = stack_start("", NULL);

    cr_assert_str_eq(
        trace_of(
            stack,
            "files: {same: \"s\\n\", edit: \"1\\n2\\n\", gone: \"g\\n\", touched: t, mode: m}\n"
            "command: printf '1\\n3\\n' >edit; rm gone; touch touched; chmod +x mode;\n"
            "  mkdir d; printf new >d/new; printf '\\0' >binary; ln -s same link\n",
            FILES),
        "added binary\n"
        "changed edit\n--- a/edit\n+++ b/edit\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n"
        "removed gone\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-g\n"
        "added link\n"
        "changed mode\n"
        "added d/new\n--- /dev/null\n+++ b/d/new\n@@ -0,0 +1 @@\n+new\n"
        "\\ No newline at end of file\n");
    cr_assert_str_eq(trace_of(stack, "{files: {only: ''}, command: rm only}", FILES),
                     "removed only\n");
    cr_assert_str_empty(trace_of(stack, "command: 'true'", FILES ", " REMARKS));
}

Test(changes, they_are_against_a_checkpoint_even_if_the_job_puts_the_times_back)
{
    g_autoptr(Stack) stack = stack_start("", NULL);

    cr_assert_str_eq(
        trace_of(stack,
                 "- key: base\n"
                 "  checkpoint: {at_end: true}\n"
                 "  command: for f in same sly gone touched over; do echo old >$f; done;\n"
                 "    seq 200000 >large; cp large large-same; ln -s same link\n"
                 "- workspace: base\n"
                 "  files: {over: given}\n"
                 "  command: cp -p sly /tmp; echo new >sly; touch -r /tmp/sly sly; rm gone;\n"
                 "    touch touched; printf 9 1<>large\n",
                 "(" FILES "), " REMARKS),
        "removed gone\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
        "changed large\n"
        "changed sly\n--- a/sly\n+++ b/sly\n@@ -1 +1 @@\n-old\n+new\n"
        "no diff is given for 1 of the files: too large, too many, or blocked by a deny pattern\n");
}

Test(changes, a_file_that_came_as_a_blob_is_fetched_again_for_its_diff)
{
    g_autoptr(Stack) stack = stack_start("", NULL);

    cr_assert_str_eq(
        stack_ok(
            stack,
            "mkdir in; for i in $(seq 30); do seq 40000 >in/$i; done; id=$(paddock run --json "
            "--file in -- sed -i 1s/1/x/ in/9 | jq -r .id); paddock trace $id --json | jq -j '%s'",
            FILES),
        "changed in/9\n--- a/in/9\n+++ b/in/9\n@@ -1,4 +1,4 @@\n-1\n+x\n 2\n 3\n 4\n");
}

Test(changes, secrets_and_deny_patterns_are_hidden_in_paths_and_diffs)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    stack_write(stack, "config.yaml",
                "tenants: {default: {reveal: [KEY], deny: [\n"
                "  {name: card, pattern: 'card-[0-9]+', action: mask},\n"
                "  {name: codeword, pattern: swordfish, action: block}]}}\n");
    stack_ok(stack, "printf 'first-line\\nsecond-line' | paddock secret set KEY --tenant default &&"
                    "paddock apply config.yaml");

    cr_assert_str_eq(trace_of(stack,
                              "secrets: [KEY]\n"
                              "command: echo \"$KEY\" card-12 >a; echo swordfish >b;\n"
                              "  touch card-34 swordfish $(printf 'z\\377')\n",
                              FILES),
                     "added a\n--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+*** ***\n"
                     "added b\nadded ***\nadded ***\nadded z\uFFFD\n");
}

Test(changes, what_is_left_out_is_remarked_on_and_the_top_folder_is_not)
{
    g_autoptr(Stack) stack = stack_start("", NULL);

    const char *trace =
        trace_of(stack,
                 "command: mkdir -p many $(printf 'd/%.0s' $(seq 300)); echo hi >zeta; cd many;\n"
                 "  seq 1500000 | split -l 1000 -a 3\n",
                 "(.file // empty | .path + \" \"), " REMARKS);

    cr_assert(g_str_has_prefix(trace, "zeta many/xaaa "), "%.100s", trace);
    assert_contains(trace, "501 more files changed");
    assert_contains(trace, "no diff is given for ");
    assert_contains(trace, "not complete: a path is");
}
