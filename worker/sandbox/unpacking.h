/* Writes a checkpoint's items (see item.h) into the current folder. This runs in init, as the job's
 * user and within the job's limits. It trusts no item: it follows no link, leaves the folder by no
 * path, and replaces nothing. A function that fails leaves errno set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The folders that have been made, which stay writable until they are sealed. */
typedef struct MadeFolder MadeFolder;

/* Reads up to the END. `done` counts the files, folders and links. */
bool unpacking_read(int feed, MadeFolder **folders, uint32_t *done);

/* Removes any file or link that is at `path`, or where a folder that leads to it should be. */
bool unpacking_make_way(char *path);

/* Gives the folders their modes and times, and frees the list. */
void unpacking_seal(MadeFolder *folders);
