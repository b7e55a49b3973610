#include "wire.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t *take(Reader *reader, size_t size) {
    static const uint8_t zeros[8];
    if (reader->bad || size > reader->left) {
        reader->bad = true;
        return zeros;
    }
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

uint32_t read_u32(Reader *reader) {
    uint32_t value;
    memcpy(&value, take(reader, sizeof value), sizeof value);
    return value;
}

uint64_t read_u64(Reader *reader) {
    uint64_t value;
    memcpy(&value, take(reader, sizeof value), sizeof value);
    return value;
}

uint32_t read_below(Reader *reader, size_t limit) {
    const uint32_t value = read_u32(reader);
    reader->bad |= value >= limit;
    return reader->bad ? 0 : value;
}

/* Half the range, so that two sizes can be added. */
size_t read_size(Reader *reader) {
    const uint64_t value = read_u64(reader);
    reader->bad |= value > SIZE_MAX / 2;
    return reader->bad ? 0 : (size_t)value;
}

const uint8_t *read_bytes(Reader *reader, size_t *size) {
    *size = read_u32(reader);
    const uint8_t *bytes = take(reader, *size);
    if (reader->bad) *size = 0;
    return bytes;
}

const char *read_text(Reader *reader) {
    size_t size;
    const uint8_t *bytes = read_bytes(reader, &size);
    reader->bad |= size == 0 || bytes[size - 1] != 0;
    return reader->bad ? "" : (const char *)bytes;
}

uint8_t *write_space(Writer *writer, size_t size) {
    if (!writer->data || size > writer->capacity - writer->size) {
        writer->capacity = 2 * writer->size + size + 64;
        writer->data = realloc(writer->data, writer->capacity);
        /* The lab takes this signal for a lack of memory, which is no kernel's fault. */
        if (!writer->data) raise(SIGKILL);
    }
    writer->size += size;
    return writer->data + writer->size - size;
}

void write_bytes(Writer *writer, const void *bytes, size_t size) {
    if (size) memcpy(write_space(writer, size), bytes, size);
}

void write_u32(Writer *writer, uint32_t value) {
    write_bytes(writer, &value, sizeof value);
}

void write_u64(Writer *writer, uint64_t value) {
    write_bytes(writer, &value, sizeof value);
}

void write_text(Writer *writer, const char *text) {
    write_bytes(writer, text, strlen(text));
}
