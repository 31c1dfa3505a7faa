/* Where a report goes: stdout, a file that appears only once it is whole, or a folder of such. */
#pragma once

#include "proto/report/export.h"

typedef struct Destination Destination;

/* Whether it is a folder already, or ends in a slash. */
bool destination_is_folder(const char *path);

/* "" and "-" are stdout. */
MUST_CHECK bool destination_open(const char *path, Destination **ret_destination, Error *err);
/* Discards a file that has not been committed. */
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

Sink destination_sink(Destination *destination);
bool destination_is_terminal(const Destination *destination);

MUST_CHECK bool destination_commit(Destination *destination, Error *err);
