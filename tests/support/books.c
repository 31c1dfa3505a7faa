#include "tests/support/books.h"

#define NOWHERE "'url': 'http://127.0.0.1:9'"

Books books_open(const char *time)
{
    Books books = {theatre_open(NULL)};
    Theatre *theatre = &books.theatre;
    caller_close(theatre->admin);
    clock_set(theatre->stack, time);
    clock_start_broker(theatre->stack);
    theatre->admin = caller_open(theatre->stack, NULL);
    caller_apply(
        theatre->admin,
        "{'prices': {'models': {'m': {'input': 1000, 'cache_read': 100, 'output': 2000},"
        "                       'tiny': {'input': '0.0375', 'output': '0.151'}}},"
        " 'routes': {'ours': {" NOWHERE ", 'api': 'openai'}},"
        " 'plans': {'p': {'budget': {'month': 100000}, 'shared_routes': ['ours'], 'routes': {"
        "   'own': {" NOWHERE ", 'api': 'anthropic', 'paid_by': 'tenant'},"
        "   'flat': {" NOWHERE ", 'price': '0.013'}}}},"
        " 'tenants': {'acme': {'plan': 'p'}, 'globex': {'plan': 'p'}, 'initech': {'plan': 'p'}}}");
    books.worker = puppet_start(theatre, 8);
    return books;
}

void books_close(Books *books)
{
    puppet_free(books->worker);
    clock_stop_broker(books->theatre.stack);
    theatre_close(&books->theatre);
}

Held *books_start(Books *books, const char *tenant, const char *fields)
{
    caller_submit(books->theatre.admin, tenant,
                  "{'command': 'x', 'routes': ['ours', 'own', 'flat'], 'limits': {'cost': 999}%s}",
                  fields);
    return puppet_next(books->worker);
}

json_object *books_open_call(Books *books, const Held *job, int call, const char *route,
                             const char *model)
{
    if (g_str_equal(route, "flat"))
        return puppet_try(books->worker, job, OP_CALL_OPEN, "'call': %d, 'route': 'flat'", call);
    return puppet_try(books->worker, job, OP_CALL_OPEN,
                      "'call': %d, 'route': '%s', 'kind': 'model', 'bounds': {'model': '%s',"
                      " 'input': 1000, 'choices': 1, 'output_cap': 1000}",
                      call, route, model);
}

void books_close_call(Books *books, const Held *job, int call, const char *tokens)
{
    caller_assert_ok(puppet_try(
        books->worker, job, OP_CALL_CLOSE,
        "'call': %d, 'outcome': 'answered', 'status': 200, 'request_id': 'req_%d', 'tokens': %s",
        call, call, tokens ?: "null"));
}

const char *books_spend(Books *books, const char *tenant, const char *route, int tokens)
{
    Held *job = books_start(books, tenant, "");
    g_autofree char *used = g_strdup_printf("{'input': %d}", tokens);
    assert_json(books_open_call(books, job, 1, route, "m"), "/verdict", "go");
    books_close_call(books, job, 1, used);
    puppet_succeed(books->worker, job);
    return job->lease->job;
}

json_object *books_cost(Books *books, const char *tenant, const char *fields)
{
    return caller_ok(books->theatre.admin, OP_COST, tenant, "{%s}", fields);
}
