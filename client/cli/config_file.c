#include "client/cli/config_file.h"

#include "proto/rules/settings.h"

bool config_file_read(MessageFile *file, Arena *arena, const char *path, const char *consequence,
                      Error *err)
{
    if (!message_file_read(file, arena, path, &paddock__config__descriptor, err))
        return false;
    if (file->messages->len > 1)
        message_file_fault(file, 1, "a second document starts here; a configuration is just one");
    else if (file->messages->len == 1 && !config_check(arena, file->messages->pdata[0], err))
        message_file_fault(file, 0, err->message);
    return message_file_report(file, consequence, err) &&
           (file->messages->len == 1 ||
            error_set(err, ERROR_INVALID, "%s holds no configuration", file->name));
}
