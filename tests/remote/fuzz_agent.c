/* For libFuzzer: any bytes, as a run of requests to an agent that has the mock device open. */
#include <stdlib.h>
#include <string.h>

#include "answer.h"

enum { LIST_DEVICES = 2, OPEN_DEVICE = 4 };

static Writer replies;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    Writer request = {0};
    const char *library = getenv("MOCK_OPENCL");
    write_u32(&request, strlen(library) + 1);
    write_bytes(&request, library, strlen(library) + 1);
    answer(LIST_DEVICES, request.data, request.size, &replies);
    answer(OPEN_DEVICE, (const uint8_t[4]){0}, 4, &replies);
    free(request.data);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Reader input = {bytes, size, false};
    while (input.left && !input.bad) {
        const uint32_t opcode = read_u32(&input);
        size_t length;
        const uint8_t *request = read_bytes(&input, &length);
        /* A copy of the exact size, so that the sanitizer sees a read past its end. */
        uint8_t *copy = malloc(length);
        if (length) memcpy(copy, request, length);
        replies.size = 0;
        answer(opcode, copy, length, &replies);
        free(copy);
    }
    return 0;
}
