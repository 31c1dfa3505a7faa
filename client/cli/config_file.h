/* A configuration file, as `apply` takes it. */
#pragma once

#include "client/cli/message_file.h"

/* On success the file has one message, a checked Config. Otherwise its faults have been printed. */
MUST_CHECK bool config_file_read(MessageFile *file, Arena *arena, const char *path,
                                 const char *consequence, Error *err);
