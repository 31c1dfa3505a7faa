/* Compiled deny patterns, as the scanner uses them. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "proto/rules/patterns.h"

#define LOOKBEHIND_CHARACTERS 255

typedef struct {
    char *name;
    pcre2_code *code; /* for valid UTF-8 only; it calls out before each item */
    size_t source_bytes;
    bool masks;
    unsigned places; /* a bit for each */
} Pattern;

struct Patterns {
    size_t count;
    Pattern items[];
};
