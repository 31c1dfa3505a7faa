/* A CSV file as a spreadsheet saves it: the header, wherever that is, and the rows around it. */
#pragma once

#include "client/cli/message_file.h"

/* Cells have no spaces around them. No-break spaces become spaces, and line breaks "\n". */
typedef struct {
    int line; /* on which it starts */
    size_t count;
    char **cells;
} SheetRow;

typedef struct {
    bool (*is_column)(const char *cell); /* the header is the first line with two of these */
    const char *example_header;
    size_t most_rows;
} SheetShape;

/* All in the arena. Blank rows are left out. */
typedef struct {
    char separator;
    SheetRow *header;
    size_t n_titles, n_rows;
    SheetRow **titles; /* above the header */
    SheetRow **rows;
} Sheet;

/* "-" is standard input. Starts `file`, for the faults that the caller finds in the rows. */
MUST_CHECK bool sheet_read(MessageFile *file, Arena *arena, const char *path,
                           const SheetShape *shape, Sheet *ret_sheet, Error *err);

/* "" past the row's end. */
char *sheet_cell(const SheetRow *row, size_t index);
