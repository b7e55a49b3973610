#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define FILE_BYTES 4096
#define MOST_ENTRIES 512

int32_t read_file(Reader *request, Writer *reply) {
    const char *path = read_text(request);
    if (request->bad) return BAD_REQUEST;
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (file < 0) return OK;
    uint8_t bytes[FILE_BYTES];
    const ssize_t size = read(file, bytes, sizeof bytes);
    if (size > 0) write_bytes(reply, bytes, (size_t)size);
    close(file);
    return OK;
}

int32_t list_folder(Reader *request, Writer *reply) {
    const char *path = read_text(request);
    if (request->bad) return BAD_REQUEST;
    DIR *folder = opendir(path);
    if (!folder) return OK;
    const struct dirent *entry;
    for (int listed = 0; listed < MOST_ENTRIES && (entry = readdir(folder)); ++listed) {
        if (entry->d_name[0] == '.') continue;
        char target[256] = {0};
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0) target[0] = 0;
        write_bytes(reply, entry->d_name, strlen(entry->d_name) + 1);
        write_bytes(reply, target, strlen(target) + 1);
    }
    closedir(folder);
    return OK;
}
