/*
 * Text as full-text search should see it. PostgreSQL's own parser drops what looks like markup,
 * keeps a path or an address whole, follows the database's locale, and cannot split Chinese.
 */
#pragma once

#include "common/base/arena.h"

/*
 * Letters and digits in lower case and without accents, with spaces between the words. Of a script
 * that needs no spaces, each character and each pair of neighbours is a word.
 */
char *words_of_text(Arena *arena, const char *text);

/* The same, of its start. A character that is in a pair does not also count alone. */
char *words_of_query(Arena *arena, const char *query);
