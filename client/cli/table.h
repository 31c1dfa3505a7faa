/* A list of messages: aligned columns for people, or with --json one object a line. */
#pragma once

#include "client/cli/print.h"

typedef struct {
    const char *title;   /* NULL ends the columns */
    const char *pointer; /* to the cell in the message's JSON: "/usage/cpu_seconds" */
    const char *absent;  /* shown if there is no such field; a column of nothing is left out */
    int longest;         /* if not 0, a cell is cut to this many characters */
    bool exact;          /* it is escaped by print_escape_exact */
} Column;

typedef struct Table Table;

/* `columns` outlives the table. A long one is printed in sections, each with its own titles. */
Table *table_new(const Column *columns, bool json);
/* Prints what has been added, so that an error in the middle of a list loses no row. */
void table_finish(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_finish)

void table_add(Table *table, const ProtobufCMessage *message);
void table_add_tree(Table *table, json_object *tree);

/* In a terminal's columns. */
size_t table_text_width(const char *text);

/* A whole table from a repeated field. With no rows, it notes `if_empty` for people. */
void table_print(const Column *columns, bool json, const void *messages, size_t count,
                 const char *if_empty);
