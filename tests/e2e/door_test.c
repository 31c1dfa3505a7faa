/* Frames that no well-made client sends, from a plain ZeroMQ socket. */
#include <zmq.h>

#include "tests/support/puppet.h"

TestSuite(door, .timeout = 120);

typedef struct {
    void *context, *socket;
    Arena *arena;
} Raw;

static Raw raw_open(const Theatre *theatre, const Key *claimed_key)
{
    const Token *token = &theatre->admin->token;
    Raw raw = {zmq_ctx_new(), .arena = theatre->admin->arena};
    raw.socket = zmq_socket(raw.context, ZMQ_DEALER);
    uint8_t routing_id[ROUTING_ID_BYTES] = {0};
    if (claimed_key) {
        memcpy(routing_id, claimed_key, KEY_BYTES);
        zmq_setsockopt(raw.socket, ZMQ_ROUTING_ID, routing_id, sizeof routing_id);
    }
    zmq_setsockopt(raw.socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq_setsockopt(raw.socket, ZMQ_CURVE_SERVERKEY, &token->broker_key, KEY_BYTES);
    zmq_setsockopt(raw.socket, ZMQ_CURVE_PUBLICKEY, &token->holder.public_key, KEY_BYTES);
    zmq_setsockopt(raw.socket, ZMQ_CURVE_SECRETKEY, &token->holder.secret_key, KEY_BYTES);
    cr_assert_eq(zmq_connect(raw.socket, stack_variable(theatre->stack, "PADDOCK_URL")), 0);
    return raw;
}

static void raw_close(Raw *raw)
{
    zmq_close(raw->socket);
    zmq_ctx_term(raw->context);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Raw, raw_close)

/* The error's message, or "" for none. */
static const char *exchange(const Raw *raw, Bytes frame)
{
    static uint8_t buffer[1 << 20];
    Error err;
    Paddock__Reply *reply = NULL;
    zmq_send(raw->socket, frame.data, frame.len, 0);
    int size = zmq_recv(raw->socket, buffer, sizeof buffer, 0);
    cr_assert(message_unpack(raw->arena, &paddock__reply__descriptor,
                             (Bytes){MIN((size_t)size, sizeof buffer), buffer}, &reply, &err));
    return reply && reply->error ? reply->error->message : "";
}

static Bytes envelope(const Raw *raw, const char *operation, Bytes body)
{
    Paddock__Request request = PADDOCK__REQUEST__INIT;
    request.number = 1;
    request.operation = (char *)operation;
    request.body = body;
    return message_pack(raw->arena, &request.base);
}

#define BYTES(literal) ((Bytes){sizeof(literal) - 1, (uint8_t *)(literal)})

Test(door, a_malformed_message_gets_an_error_that_names_the_cause)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_auto(Raw) raw = raw_open(&theatre, &theatre.admin->token.holder.public_key);
    assert_contains(exchange(&raw, BYTES("\xff\xff\xff")), "Request message is malformed");
    assert_contains(exchange(&raw, BYTES("")), "needs a number");
    assert_contains(exchange(&raw, envelope(&raw, "explode", BYTES(""))),
                    "no operation \"explode\"");
    assert_contains(exchange(&raw, envelope(&raw, "submit", BYTES("\x0a\x7f"))), "malformed");
    assert_contains(exchange(&raw, envelope(&raw, "submit", BYTES("\x78\x01"))),
                    "no field number 15");
    assert_contains(exchange(&raw, envelope(&raw, "list", BYTES("\x08\x63"))),
                    "state: unknown value 99");
    assert_contains(exchange(&raw, envelope(&raw, "submit", BYTES("\x0a\x07\x22\x05\x0a\x03x\0y"))),
                    "jobs: command: argv: text must be UTF-8 with no NUL");
    assert_contains(exchange(&raw, envelope(&raw, "submit", BYTES("\x0a\x04\x22\x00\x22\x00"))),
                    "command: it is given twice");
    zmq_send(raw.socket, "", 0, ZMQ_SNDMORE);
    assert_contains(exchange(&raw, envelope(&raw, "whoami", BYTES(""))), "one frame");

    cr_assert_str_eq(exchange(&raw, envelope(&raw, "whoami", BYTES(""))), "");
    cr_assert_str_eq(stack_sql(theatre.stack, "select count(*) from paddock.job"), "0");
}

Test(door, every_operation_survives_seeded_noise)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    g_auto(Raw) raw = raw_open(&theatre, &theatre.admin->token.holder.public_key);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 100 * OP_COUNT; i++) {
        /* Small values make well-formed tags and lengths, and so reach the handlers. */
        static const uint8_t alphabet[] = {0, 0, 1, 2, 2, 4, 8, 10, 10, 16, 18, 26, 34, 82, 'a'};
        uint8_t body[8];
        for (size_t b = 0; b < sizeof body; b++)
            body[b] = alphabet[g_rand_int_range(random, 0, sizeof alphabet)];
        exchange(&raw, envelope(&raw, operations[i % OP_COUNT].name,
                                (Bytes){2 * (size_t)g_rand_int_range(random, 0, 5), body}));
    }
    assert_json(caller_ok(theatre.admin, OP_STATUS, NULL, "{}"), "/term", "2");
}

Test(door, a_routing_id_must_belong_to_the_token)
{
    g_auto(Theatre) theatre = theatre_open(NULL);
    Key another = key_random();
    g_auto(Raw) impostor = raw_open(&theatre, &another);
    g_auto(Raw) anonymous = raw_open(&theatre, NULL);
    assert_contains(exchange(&impostor, envelope(&impostor, "whoami", BYTES(""))), "routing id");
    assert_contains(exchange(&anonymous, envelope(&anonymous, "whoami", BYTES(""))), "routing id");
}
