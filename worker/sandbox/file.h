/* Small files and folders, named relative to an open folder. Failure leaves errno set. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Reads as much as fits, and ends it with a NUL. */
bool file_read(int folder, const char *path, char *text, size_t capacity);

/* The number on the line that starts with `key` and a space; with no key, the file's first word. */
bool file_read_number(int folder, const char *path, const char *key, uint64_t *ret_number);

/* Writes to a file that exists, such as a cgroup's control file. */
bool file_write(int folder, const char *path, const char *text);

/* Makes a file that anyone may read. */
bool file_create(int folder, const char *path, const char *text);

/* Makes every folder that leads to the last component of `path`. */
bool file_make_parents(int folder, const char *path);
bool file_make_folders(int folder, const char *path);

/* Follows no link, and neither leaves `folder` nor enters another mount. */
int file_open_beneath(int folder, const char *path, int flags);

FILE *file_open_stream(int folder, const char *path);
DIR *file_open_listing(int folder, const char *path);

/* The next entry other than "." and "..", or NULL. */
struct dirent *file_next_entry(DIR *listing);

/* Whether `path` is `folder` or lies beneath it, going by their spelling. */
bool file_is_within(const char *path, const char *folder);
