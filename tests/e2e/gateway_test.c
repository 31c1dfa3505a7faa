/* Plain and git routes, from inside a sandbox, against the server in gateway/origin.py. */
#include "tests/e2e/origin.h"

TestSuite(gateway, .timeout = 120);

static Stack *start(void)
{
    Stack *stack = stack_start("--no-worker", "PADDOCK_LEASE=5s", NULL);
    g_autofree char *url = g_strdup(origin_serve(stack));
    origin_configure(stack, "default", ORIGIN_ROUTES, PERMIT_ALL);

    /* If the worker obeyed this, the server would see whole URLs in place of paths. */
    stack_set_variable(stack, "http_proxy", url);
    stack_set_variable(stack, "no_proxy", NULL);
    stack_set_variable(stack, "NO_PROXY", NULL);
    stack_start_worker(stack, "");
    stack_set_variable(stack, "http_proxy", NULL);
    return stack;
}

Test(gateway, the_secret_is_added_and_the_jobs_own_credentials_and_hop_headers_are_dropped)
{
    g_autoptr(Stack) stack = start();

    const char *out = origin_run(
        stack, "--route web --route keyed --route open",
        "for route in web keyed open; do curl -fsS $G/$route/echo -X PATCH -d x -H 'Accept:' "
        "-H 'User-Agent:' -H 'Authorization: mine' -H 'X-Key: mine' -H 'OpenAI-Project: p' "
        "-H 'Connection: x-hop' -H 'X-Hop: 1' -H 'Accept-Encoding: br' -H 'Host: other' "
        "-H 'X_HTTP_Method_Override: TRACE' -H 'Content-Type: a/b'; done");

    assert_contains(out, "\"authorization\": \"Bearer ***\"");
    expect_text(
        origin_seen(stack, "[.method, .path, (.headers | del(.host) | to_entries | sort_by(.key)[] "
                           "| .key + \"=\" + .value)] | join(\" \")"),
        "PATCH /api/echo accept=*/* accept-encoding=identity authorization=Bearer " ORIGIN_SECRET
        " content-length=1 content-type=a/b x-key=mine\n"
        "PATCH /api/echo accept=*/* accept-encoding=identity content-length=1 "
        "content-type=a/b x-key=v1 " ORIGIN_SECRET "\n"
        "PATCH /api/echo accept=*/* accept-encoding=identity content-length=1 "
        "content-type=a/b x-key=mine\n");
    stack_ok(stack, "jq -es 'all(\"http://\" + .headers.host == env.ORIGIN)' seen.jsonl");
}

Test(gateway, a_secret_in_a_reply_reaches_the_job_masked_however_it_is_sent)
{
    g_autoptr(Stack) stack = start();

    /* Reversed, so that the masking of the job's own output cannot hide a leak. */
    const char *out =
        origin_run(stack, "--route web",
                   "get() { curl -s \"${@:2}\" $G/web/$1 | rev; echo; }\n"
                   "get leak/bytes; get leak/gzip; get leak/base64; get leak/bytes -r 0-9\n"
                   "get leak/cut -w '%{exitcode}'\n"
                   "get leak/unknown -w '%{exitcode}'\n"
                   "get leak/part -o /dev/null -w '%{http_code}'\n"
                   "get redirect -o /dev/null -w '%header{location}'\n"
                   "echo " ORIGIN_SECRET);

    expect_text(out, "dne *** yek\ndne *** yek\ndne ==Q*** yek\ndne *** yek\n81 yek\n81\n205\n"
                     "***=yek?tegrat/ipa/\n***\n");
}

Test(gateway, a_redirect_is_handed_back_and_tenants_share_no_cookie_or_connection)
{
    g_autoptr(Stack) stack = start();
    origin_configure(stack, "acme", ORIGIN_ROUTES, PERMIT_ALL);
    const char *script = "curl -so /dev/null $G/web/echo; curl -sw ' "
                         "%{http_code}%header{set-cookie}' $G/web/redirect";

    expect_text(origin_run(stack, "--route web", script), "moved 302");
    expect_text(origin_run(stack, "--route web --tenant acme", script), "moved 302");
    expect_text(origin_run(stack, "--route web", script), "moved 302");

    expect_text(stack_ok(stack, "jq -cs '.[0].port as $first | map(.port == $first), "
                                "any(.headers.cookie)' seen.jsonl"),
                "[true,true,false,false,true,true]\nfalse\n");
}

Test(gateway, no_path_leaves_the_routes_url_and_what_a_route_cannot_carry_is_refused)
{
    g_autoptr(Stack) stack = start();

    const char *out = origin_run(
        stack, "--route web",
        "try() { curl -so /dev/null -w '%{http_code} ' --request-target \"$@\" $G; }\n"
        "for path in /.. /a/../../x /%2e%2E/x /..%2fx /%252e%252e/x '/..\\x' '/..;/x' /a%00 "
        "@localhost/ :1/; do try \"/web$path\"; done; echo\n"
        "try /web/echo -X TRACE; try /web/echo -H 'Upgrade: websocket'; try /open/echo; "
        "try /_/other; echo\n"
        "try /web/a/../echo/./%41%2fb?q=../1; try /web//localhost/@x; try $G/web/echo");

    expect_text(out, "400 400 400 400 400 400 400 400 400 400 \n403 400 403 404 \n200 200 200 ");
    expect_text(origin_seen(stack, ".path"),
                "/api/echo/A%2Fb?q=../1\n/api/localhost/@x\n/api/echo\n");
    assert_contains(stack_ok(stack, "paddock audit list --json | grep call.refuse"), "route=open");
}

Test(gateway, each_chunk_is_passed_on_as_it_arrives)
{
    g_autoptr(Stack) stack = start();

    expect_text(origin_run(stack, "--route web", "python3 client.py steps"), "1\n2\n3\n");
}

Test(gateway, a_job_that_stops_reading_holds_the_server_back_and_loses_nothing)
{
    g_autoptr(Stack) stack = start();

    expect_text(origin_run(stack, "--route web", "python3 client.py stall"), "held back\n2048\n");
}

Test(gateway, a_plain_call_ends_when_the_job_hangs_up_or_ends)
{
    g_autoptr(Stack) stack = start();

    expect_text(origin_run(stack, "--route web", "python3 client.py hang_up"), "noticed\n");
    origin_run(stack, "--route web",
               "curl -sN -D head $G/web/steps & until [ -s head ]; do sleep .01; done");

    expect_text(stack_sql(stack, "select count(*) from paddock.hold"), "0");
}

Test(gateway, a_post_that_gets_no_reply_is_not_sent_twice)
{
    g_autoptr(Stack) stack = start();

    const char *out =
        origin_run(stack, "--route web", "curl -so x $G/web/echo; curl -si -d x $G/web/drop");

    assert_contains(out, "502 Bad Gateway");
    assert_contains(out, "closed the connection without a reply");
    expect_text(origin_seen(stack, ".path"), "/api/echo\n/api/drop\n");
}

Test(gateway, large_requests_pass_up_to_the_cap_and_a_job_cannot_hoard_them)
{
    g_autoptr(Stack) stack = start();

    expect_text(
        origin_run(stack, "--route web", "python3 client.py uploads; python3 client.py hoard"),
        "True\nTrue\n413 a request may have at most 64MiB; send less at a time\n"
        "HTTP/1.1 503\n200\n");
}

Test(gateway, connections_and_calls_past_the_bounds_wait_and_requests_may_be_pipelined)
{
    g_autoptr(Stack) stack = start();

    expect_text(
        origin_run(stack, "--route web", "python3 client.py crowd; python3 client.py pipeline"),
        "300\n['200', '302', '200'] True False\nkey *** end\n");
}

Test(gateway, a_running_job_gets_a_rotated_secret_and_both_are_masked)
{
    g_autoptr(Stack) stack = start();
    stack_ok(stack, "(until [ -s seen.jsonl ]; do sleep .02; done\n"
                    "printf rotated-8d1f0b6a | paddock secret set KEY --tenant default) &>log &");

    const char *out =
        origin_run(stack, "--route web --wall 30s",
                   "until curl -s $G/web/echo/rotated-8d1f0b6a | grep -qF 'echo/***'; do "
                   "sleep .05; done\n"
                   "curl -s $G/web/leak | rev; echo; echo rotated-8d1f0b6a " ORIGIN_SECRET);

    expect_text(out, "dne *** yek\n*** ***\n");
    expect_text(stack_ok(stack, "jq -r .headers.authorization seen.jsonl | uniq"),
                "Bearer " ORIGIN_SECRET "\nBearer rotated-8d1f0b6a\n");
}

Test(gateway, a_private_repository_is_cloned_and_pushed_to_at_either_url_with_no_token)
{
    g_autoptr(Stack) stack = start();
    stack_ok(stack, "git init -q --bare -b main repositories/acme/app.git && "
                    "! GIT_TERMINAL_PROMPT=0 git ls-remote $ORIGIN/git/acme/app.git");

    const char *out = origin_run(
        stack,
        "--route code --env ORIGIN=$ORIGIN --env GIT_CONFIG_COUNT=1 "
        "--env GIT_CONFIG_KEY_0=user.name --env GIT_CONFIG_VALUE_0=job --env EMAIL=job@example.org",
        "git clone -q $G/code/app.git one; git clone -q $ORIGIN/git/acme/app.git two\n"
        "head -c 3M /dev/urandom >one/big; git -C one add big; git -C one commit -qm large\n"
        "git -C one push -q origin HEAD:main; git -C two pull -q origin main; cmp one/big two/big\n"
        "git -C two commit -qm second --allow-empty; git -C two push -q origin HEAD:main\n"
        "git clone -q $ORIGIN/git/acme/app.git three; git -C three log --format='%s by %an'\n"
        "curl -sw '%{http_code}' $G/code/app.git/HEAD");

    assert_contains(out, "second by job\nlarge by job\na git route carries only");
    assert_contains(out, "\n403");
    expect_text(stack_ok(stack, "paddock audit list --json | jq -r .detail | grep 'method=POST' | "
                                "grep -o 'access=[a-z]*\\|git-[a-z]*-pack' | paste - - | sort -u"),
                "access=read\tgit-upload-pack\naccess=write\tgit-receive-pack\n");
}

Test(gateway, a_route_to_nginx_needs_a_certificate_that_is_trusted_and_for_its_host)
{
    g_autoptr(Stack) stack = stack_start("", NULL);
    g_autofree char *port = g_strdup(stack_ok(stack, "'" ORIGIN_FIXTURES "nginx-tls'"));
    stack_set_variable(stack, "PORT", g_strchomp(port));
    stack_ok(stack, "cp '" ORIGIN_FIXTURES "client.py' .");
    origin_configure(
        stack, "default",
        "good: {url: 'https://localhost:$PORT', secret: KEY, ca: $(jq -Rs . certificate.pem)},"
        "stranger: {url: 'https://localhost:$PORT', secret: KEY},"
        "misnamed: {url: 'https://127.0.0.1:$PORT', secret: KEY, "
        "ca: $(jq -Rs . certificate.pem)}",
        PERMIT_ALL);

    expect_text(
        origin_run(stack, "--route good --route stranger --route misnamed",
                   "curl -s $G/good/ $G/good/\n"
                   "for route in stranger misnamed; do curl -sw '%{http_code}' $G/$route/ | "
                   "grep -o 'certificate is not trusted\\|^502'; done"),
        "1 Bearer ***\n2 Bearer ***\ncertificate is not trusted\n502\n"
        "certificate is not trusted\n502\n");
    expect_text(stack_ok(stack, "wc -l <access.log"), "2\n");

    /* The worker gives up root, and the scratch folder is closed to others. */
    stack_ok(stack, "chmod o+x . ..; chmod o+r certificate.pem");
    stack_down(stack);
    stack_set_variable(stack, "SSL_CERT_FILE", stack_path(stack, "certificate.pem"));
    stack_up(stack, "");
    expect_text(origin_run(stack, "--route stranger", "curl -s $G/stranger/"), "1 Bearer ***\n");
}
