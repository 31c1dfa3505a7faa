/* Exports and saved heads, and their verification. */
#include "tests/support/stack.h"

TestSuite(audit_export, .timeout = 120);

#define OFFLINE "env -u PADDOCK_URL -u PADDOCK_TOKEN PADDOCK_DIR=$PWD/unused paddock audit verify "
#define ACME(number) "/\"tenant\":\"acme\",\"number\":" #number ",/"

/* The chains are the operator's, default's, acme's with four rows, and initech's. */
static Stack *start(void)
{
    Stack *stack = stack_start("--no-worker", NULL);
    stack_ok(stack, "set -e; paddock tenant create acme; paddock tenant create initech;"
                    "for n in 1 2 3; do paddock adjust --tenant acme --credit $n.50 --reason a"
                    " --model 'ü/\"m\\'; done; paddock audit key > key;"
                    "paddock audit head --output heads; paddock audit export --output export");
    return stack;
}

static void expect_fault(Stack *stack, const char *command, const char *fault)
{
    Outcome outcome = stack_run(stack, "%s 2>&1", command);
    cr_expect_eq(outcome.status, 1, "%s gave %s", command, outcome.out);
    cr_expect(strstr(outcome.out, fault), "%s gave %s", command, outcome.out);
}

Test(audit_export, an_export_has_the_listed_rows_and_verifies_with_the_key_alone)
{
    g_autoptr(Stack) stack = start();

    json_object *first = stack_json(stack, "head -1 export");
    cr_assert_str_eq(json_at(first, "/format"), "paddock-audit");
    cr_assert_str_eq(json_at(first, "/chains"), "4");
    cr_assert_str_eq(stack_ok(stack, "grep '\"number\"' export"),
                     stack_ok(stack, "paddock audit list --json"));
    cr_assert_str_eq(stack_ok(stack, OFFLINE "export --key key --json"),
                     stack_ok(stack, "paddock audit verify --json | jq -c 'del(.ledger_rows)'"));
    stack_ok(stack, "set -e; " OFFLINE "- --key $(cat key) < export; " OFFLINE
                    "export --against heads; PADDOCK_AUDIT_KEY=$(cat key) " OFFLINE "export;"
                    "paddock audit verify export; paddock audit key --json > key.json; " OFFLINE
                    "export --key key.json; test ! -e unused");
}

Test(audit_export, the_key_in_the_file_is_never_trusted)
{
    g_autoptr(Stack) stack = start();

    Outcome none = stack_run(stack, OFFLINE "export");

    cr_assert_eq(none.status, 2);
    assert_contains(none.err, "paddock audit key");
    cr_assert_eq(stack_run(stack, OFFLINE "export --key export").status, 2);
    cr_assert_eq(stack_run(stack, OFFLINE "export --against ./export").status, 2);
    expect_fault(stack, OFFLINE "export --key $(printf %064d 1)", "not the trusted");
    expect_fault(stack, "paddock audit verify --key $(printf %064d 1)", "the broker signs with");
    expect_fault(stack,
                 "sed \"s/$(cat key)/$(printf %064d 1)/\" export | " OFFLINE
                 "- --key $(printf %064d 1)",
                 "the broker did not sign it");
    stack_ok(stack, "test ! -e unused");
}

Test(audit_export, another_spelling_of_the_same_lines_does_no_harm)
{
    g_autoptr(Stack) stack = start();
    stack_ok(
        stack,
        "set -e; for f in export heads key; do (printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' $f; echo)"
        " > $f.dos; done; " OFFLINE "export.dos --key key.dos --against heads.dos;"
        "jq -acS . export | sed 's/,\"/, \"/g' | head -c -1 | " OFFLINE "- --key key");
}

Test(audit_export, any_change_to_an_export_is_found_and_its_place_named)
{
    /* The line is counted from that of acme's first row. */
    static const struct {
        const char *script;
        int line;
        const char *fault;
    } cases[] = {
        {"s/\"-2.50\"/\"-2.51\"/", 2, "row 3 has been changed"},
        {"s/\"-2.50\"/\"-2.500\"/", 2, "row 3 or the head should be here, but its amount"},
        {ACME(2) "s/Z\"/1Z\"/", 1, "row 2 or the head should be here, but its time"},
        {ACME(2) "s/\"actor\":\"/&x/", 1, "row 2 has been changed"},
        {ACME(2) "s/\",\"action/\\\\u0000x&/", 1, "row 2 or the head"},
        {ACME(2) "s/acme/initech/", 1, "row 2 or the head should be here, but the line names"},
        {ACME(2) "d", 1, "row 2 is missing"},
        {ACME(4) "d", 3, "row 4 is missing"},
        {ACME(2) "p", 2, "row 2 is out of its place"},
        {ACME(2) "{h;d};" ACME(3) "G", 1, "row 2 is missing, or out of its place"},
        {ACME(1) "s/}$/,\"note\":\"x\"}/", 0,
         "row 1 or the head should be here, but it has the unk"},
        {ACME(3) "s/^{/{\"amount\":\"9.00\",/", 2,
         "row 3 or the head should be here, but it has the "
         "field \"amount\" twice"},
        {ACME(3) "s/}$/,\"rows\":1}/", 2,
         "row 3 or the head should be here, but it has the unknown"},
        {ACME(3) "s/$/x/", 2, "row 3 or the head"},
        {ACME(3) "q", 3, "row 4 or the head should be here, but the file ends"},
        {"/\"acme\",\"rows\"/d", 4, "row 5 or the head"},
        {"/\"acme\",\"rows\"/p", 5, "the chain has a second head"},
        {ACME(4) "h;/\"acme\",\"rows\"/G", 5, "row 4 comes after the chain's head"},
        {ACME(4) "d;s/\"acme\",\"rows\":4/\"acme\",\"rows\":3/", 3, "the head is missing, or the"},
    };
    g_autoptr(Stack) stack = start();
    long first = strtol(stack_ok(stack, "sed -n '" ACME(1) "=' export"), NULL, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome outcome =
            stack_run(stack, "sed '%s' export | " OFFLINE "- --key key", cases[i].script);
        g_autofree char *fault =
            g_strdup_printf("line %ld: %s", first + cases[i].line, cases[i].fault);
        g_autofree char *row = g_strdup(strstr(outcome.out, "\nacme ") ?: "\n");
        cr_expect_eq(outcome.status, 1, "%s", cases[i].script);
        cr_expect(strstr(row, fault) && strstr(row, fault) < strchr(row + 1, '\n'), "%s gave %s",
                  cases[i].script, outcome.out);
    }
}

Test(audit_export, a_cut_file_or_a_dropped_chain_is_found)
{
    static const char *const cases[][2] = {
        {"true", "is empty"},
        {"head -1 export", "counts 4 chains, and it has 0"},
        {"sed 1d export", "not the first line"},
        {"head -c -20 export", "cut short"},
        {"cat export export", "is of no chain"},
        {"cat heads", "give it to --against"},
        {"sed '1s/\"version\":1/\"version\":2/' export", "format other than"},
        {"jq -c 'select(.tenant or .format)' export", "counts 4 chains, and it has 3"},
        {"grep -v '\"tenant\":\"acme\"' export | sed '1s/:4}/:3}/'", "the tenant was created"},
        {"grep -v '\"tenant\":\"default\"' export | sed '1s/:4}/:3}/'", "the tenant was created"},
    };
    g_autoptr(Stack) stack = start();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *command = g_strconcat(cases[i][0], " | " OFFLINE "- --key key", NULL);
        expect_fault(stack, command, cases[i][1]);
    }
}

Test(audit_export, a_chain_that_was_put_back_is_found_only_against_later_heads)
{
    g_autoptr(Stack) stack = start();
    stack_ok(stack,
             "set -e; paddock audit export --tenant acme > acme;"
             "paddock adjust --tenant initech --charge 1 --reason b;"
             "paddock audit head > later; paddock audit export > newer;"
             "cat heads later > both; paddock audit verify --against both;"
             "paddock audit verify --against export; " OFFLINE "newer --against export; " OFFLINE
             "acme --key key; " OFFLINE "acme --against later --tenant acme");

    expect_fault(stack, OFFLINE "export --against both", "row 2 is missing: the chain had 2 rows");
    expect_fault(stack, OFFLINE "export --against newer", "has been cut");
    expect_fault(stack, OFFLINE "acme --against heads", "a head of it was saved earlier");
    expect_fault(stack, OFFLINE "acme --key key --tenant initech", "not in the file");
    expect_fault(stack, "sed 's/\"rows\":4/\"rows\":3/' heads | " OFFLINE "export --against -",
                 "this head has been changed");
    expect_fault(stack, "head -n -1 newer | " OFFLINE "export --against -", "3 of its 4 heads");
    expect_fault(stack, "paddock audit verify --against /dev/null", "has no head");
}

Test(audit_export, the_broker_finds_a_cut_tail_against_saved_heads)
{
    g_autoptr(Stack) stack = start();
    stack_sql(stack, "create table kept as table paddock.audit_head");
    stack_ok(stack,
             "paddock token create --role service --tenant acme; paddock audit head > later");
    stack_sql(stack,
              "set session_replication_role = replica; set search_path = paddock, public;"
              "delete from audit a using kept k where a.tenant = k.tenant and a.number > k.number;"
              "delete from audit_head; insert into audit_head table kept");
    /* A running broker remembers the heads. */
    stack_kill(stack, "broker");

    stack_ok(stack, "paddock audit verify --against heads");
    expect_fault(stack, "paddock audit verify --against later", "has been cut");
}

Test(audit_export, a_tenants_token_covers_its_own_chain_alone)
{
    g_autoptr(Stack) stack = start();
    json_object *made =
        stack_json(stack, "paddock token create --role service --tenant acme --json");
    stack_set_variable(stack, "PADDOCK_TOKEN", json_at(made, "/token"));

    cr_assert_str_eq(
        stack_ok(stack, "paddock audit export | tee own | jq -r '.tenant // .chains' | uniq"),
        "1\nacme\n");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock audit head"), "/tenant"), "acme");
    cr_assert_str_eq(json_at(stack_json(stack, "paddock audit verify own --json"), "/tenant"),
                     "acme");
    cr_assert_str_eq(
        json_at(stack_json(stack, "paddock audit verify --against heads --json"), "/ledger_rows"),
        "3");
}

Test(audit_export, an_export_of_many_pages_verifies_while_rows_are_added)
{
    g_autoptr(Stack) stack = start();
    stack_ok(stack,
             "yes '{\"command\": \"x\"}' | head -25000 | paddock submit - --tenant acme > ids");

    /* The pipe holds the export back after its heads, until each chain has grown. */
    stack_ok(stack,
             "paddock audit export | (read -r first; paddock tenant create late >&2;"
             "for t in acme initech; do paddock adjust --tenant $t --charge 1 --reason c >&2;"
             "done; echo \"$first\"; cat) > large");

    cr_assert_str_eq(
        stack_ok(stack, "set -o pipefail; " OFFLINE "large --key key --json | tail -2 | jq .rows"),
        "25004\n1\n");
}

Test(audit_export, a_failed_export_leaves_the_old_file_and_no_other)
{
    g_autoptr(Stack) stack = start();
    stack_ok(stack, "mkdir out; echo old > out/file");

    expect_fault(stack, "trap '' XFSZ; ulimit -f 1; paddock audit export --output out/file",
                 "out/file: File too large");
    cr_assert_neq(
        stack_run(stack, "ulimit -c 0 -f 1; paddock audit export --output out/file").status, 0);
    expect_fault(stack, "paddock audit export --tenant nobody --output out/file", "nobody");
    expect_fault(stack, "paddock audit export --output /dev/full", "No space left");

    cr_assert_str_eq(stack_ok(stack, "ls -A out; cat out/file"), "file\nold\n");
}
