/* The messages between the lab and its agent. wire.py is the other side.
 * A request is an opcode, a length and that many bytes. Its reply is a status, a length and bytes.
 * Numbers are little-endian, as every supported processor is. */
#ifndef WIRE_H
#define WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GREETING "mali-gemm-lab agent 1\n"
#define MOST_MESSAGE_BYTES (32u << 20)

/* Negative statuses are OpenCL's own. */
enum { OK = 0, BAD_REQUEST = 1, NO_OPENCL = 2, OUT_OF_HOST_MEMORY = -6 };

/* Reading past the end gives zeros and sets `bad`, so a command need check only once. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool bad;
} Reader;

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Writer;

/* After a failure, whatever the command has written is the message. */
typedef int32_t Command(Reader *request, Writer *reply);

uint32_t read_u32(Reader *reader);
uint64_t read_u64(Reader *reader);
uint32_t read_below(Reader *reader, size_t limit);
size_t read_size(Reader *reader);
const uint8_t *read_bytes(Reader *reader, size_t *size);
const char *read_text(Reader *reader);

/* Appends `size` bytes that the caller fills in. The pointer holds until the next write. */
uint8_t *write_space(Writer *writer, size_t size);
void write_bytes(Writer *writer, const void *bytes, size_t size);
void write_u32(Writer *writer, uint32_t value);
void write_u64(Writer *writer, uint64_t value);
void write_text(Writer *writer, const char *text);

#endif
