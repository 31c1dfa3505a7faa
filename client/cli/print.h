/* What the commands print. Text for people cannot drive a terminal, whoever wrote it. */
#pragma once

#include "proto/mapping/mapping.h"

/* Control characters and bytes that are not UTF-8 become visible escapes. Free the result. */
char *print_escape(const char *text, size_t length, bool keep_lines);

/*
 * For text that somebody decides on: what is invisible, or looks like a space, is escaped too, and
 * so is a backslash that could pass for an escape. No two texts give the same result. Free it.
 */
char *print_escape_exact(const char *text, size_t length);
/* Each line escaped like that, and after a margin, so that none can pass for the command's own. */
void print_block(const char *margin, const void *text, size_t length);

/* "1 call", "2 calls". */
ShortText print_counted(int64_t count, const char *noun);

/* A line on stdout, and one on stderr after "paddock: ". */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line of JSON. */
void print_tree(json_object *tree);
void print_message(const ProtobufCMessage *message);

/* The tree's leaves, one a line, each after its path. */
void print_fields(json_object *tree);

/* Calls `visit` for each scalar, list and empty object under `tree`. */
typedef void LeafVisitor(const char *path, json_object *leaf, void *context);
void print_visit_leaves(json_object *tree, LeafVisitor *visit, void *context);
/* A leaf as people read it: a list has commas. Not escaped; free it. */
GString *print_leaf_text(json_object *leaf);
