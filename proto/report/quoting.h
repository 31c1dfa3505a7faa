/* Text that anyone may have written, appended so that it stays text in each kind of file. */
#pragma once

#include <glib.h>

/* A field of RFC 4180. One that a spreadsheet would run as a formula gets an apostrophe. */
void quote_csv(GString *out, const char *text);

void quote_json(GString *out, const char *text);
/* Adds to the object in `out`, and opens it if `out` is empty. The caller closes it. */
void quote_json_member(GString *out, const char *name, const char *value);

/* For an element's content or a quoted attribute. */
void quote_html(GString *out, const char *text);

/* With the _xHHHH_ escapes of a workbook's strings. XML's own are left to the library. */
void quote_xlsx(GString *out, const char *text);
