#include "tests/support/receiver.h"

const char *receiver_start(Stack *stack)
{
    stack_ok(stack,
             "hex() { printf %%s $1 | od -An -tx1 | tr -d ' \\n'; };"
             "python3 '%s/tests/e2e/webhooks/receiver.py' $(hex 'key-one!') $(hex key-two) "
             "&>receiver.log &",
             SOURCE_DIR);
    return stack_eventually(stack, "test -s port && printf http://127.0.0.1:%%s $(cat port)");
}

json_object *receiver_await(Stack *stack, int count)
{
    return stack_json_lines(
        stack, stack_eventually(stack, "[ $(wc -l < received.jsonl) -ge %d ] && cat received.jsonl",
                                count));
}
