/* A server on loopback that takes webhooks; tests/e2e/webhooks/receiver.py says what it notes. */
#pragma once

#include "tests/support/stack.h"

/* It knows the keys "key-one!" and "key-two". Gives its URL, and writes its port to the file
 * `port`. */
const char *receiver_start(Stack *stack);

/* Waits for at least that many, and gives all so far. */
json_object *receiver_await(Stack *stack, int count);
