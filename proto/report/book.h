/*
 * An XLSX file under construction. Rows go to temporary files that have no name, so each sheet is
 * written from top to bottom.
 */
#pragma once

#include <xlsxwriter.h>

#include "proto/report/rounding.h"

typedef struct Book Book;

/* A place to write: each cell moves it to the right. */
typedef struct {
    Book *book;
    lxw_worksheet *cells;
    lxw_row_t row;
    lxw_col_t column;
    int breaks;     /* the most line breaks in a cell of this row */
    GArray *widths; /* what each column needs so far, in characters */
} Sheet;

typedef enum {
    LOOK_PLAIN,
    LOOK_TITLE,
    LOOK_NOTE, /* this and the title run on into the cells beside them */
    LOOK_MUTED,
    LOOK_LABEL,
    LOOK_HEADER,
    LOOK_HEADER_RIGHT,
    LOOK_TOTAL,
} Look;

MUST_CHECK bool book_new(const char *title, Book **ret_book, Error *err);
void book_free(Book *book);

/* `name` is made fit for a tab. The book owns the sheet. */
MUST_CHECK bool book_add_sheet(Book *book, const char *name, Sheet **ret_sheet, Error *err);

/* Fails if a write has, as on a full disk. */
MUST_CHECK bool book_check(const Book *book, Error *err);

/* Compresses it, which takes a while. Then it can only be read, in order. */
MUST_CHECK bool book_close(Book *book, int64_t *ret_bytes, Error *err);
MUST_CHECK bool book_read(Book *book, GString *into, size_t size, Error *err);

void sheet_text(Sheet *sheet, const char *text, Look look);
/* A number, a date or text, as the column's kind says, from column_text. */
void sheet_value(Sheet *sheet, const CostColumn *column, const char *text, Look look);
/* A figure's rounded value, and its exact one. */
void sheet_shown(Sheet *sheet, const Line *line, Figure figure, int places, Look look);
void sheet_exact(Sheet *sheet, const Line *line, Figure figure, Look look);
void sheet_end_row(Sheet *sheet);

/* A column's title. Ending their row freezes it, with the first `fixed_columns`. */
void sheet_title(Sheet *sheet, const CostColumn *column);
void sheet_end_titles(Sheet *sheet, lxw_col_t fixed_columns);
/* Puts a filter over the titles and the rows so far. */
void sheet_filter(Sheet *sheet);
