#include "serve.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "answer.h"

/* A laptop whose cable was pulled never closes the input. The lab starts a new agent if need be. */
#define IDLE_LIMIT_MS (10 * 60 * 1000)
#define BATCH_BYTES 65536

static bool input_waits(int within_ms) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, within_ms) != 0;
}

static bool read_all(uint8_t *bytes, size_t size) {
    while (size) {
        if (!input_waits(IDLE_LIMIT_MS)) return false;
        const ssize_t got = read(STDIN_FILENO, bytes, size);
        if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (got <= 0) return false;
        bytes += got;
        size -= (size_t)got;
    }
    return true;
}

bool write_all(int file, const void *bytes, size_t size) {
    for (const uint8_t *at = bytes; size;) {
        const ssize_t sent = write(file, at, size);
        if (sent < 0 && errno == EINTR) continue;
        if (sent <= 0) return false;
        at += sent;
        size -= (size_t)sent;
    }
    return true;
}

void serve(int output, atomic_uint *begun) {
    Writer request = {0}, replies = {0};
    uint32_t header[2];
    while (read_all((uint8_t *)header, sizeof header) && header[1] <= MOST_MESSAGE_BYTES) {
        request.size = 0;
        if (!read_all(write_space(&request, header[1]), header[1])) break;
        ++*begun;
        answer(header[0], request.data, request.size, &replies);
        ++*begun;
        /* Replies go back together, which also keeps the link quiet while kernels are timed. */
        if (replies.size < BATCH_BYTES && input_waits(0)) continue;
        if (!write_all(output, replies.data, replies.size)) break;
        replies.size = 0;
    }
    write_all(output, replies.data, replies.size);
    free(request.data);
    free(replies.data);
}
