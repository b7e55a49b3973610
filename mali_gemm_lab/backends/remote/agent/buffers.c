#include "buffers.h"

#include <stdlib.h>
#include <string.h>

#include "devices.h"

#define MOST_BUFFERS 1024
#define MOST_BLOBS 4096
#define MOST_BLOB_BYTES (4u << 20)
#define BLOCKING 1

typedef struct {
    Handle whole, inner, image; /* kernels get `inner`, if a guard zone lies before it */
    size_t size;
    size_t image_shape[4];
} Buffer;

typedef struct {
    uint8_t *bytes;
    size_t size;
} Blob;

static Buffer buffers[MOST_BUFFERS];
static Blob blobs[MOST_BLOBS];

static void release(Handle *memory) {
    if (*memory) cl.ReleaseMemObject(*memory);
    *memory = NULL;
}

static Buffer *read_allocated(Reader *request) {
    Buffer *buffer = &buffers[read_below(request, MOST_BUFFERS)];
    request->bad |= !buffer->whole;
    return buffer;
}

static bool holds(const Buffer *buffer, size_t offset, size_t size) {
    return size && offset + size <= buffer->size;
}

static void replace_blob(Blob *blob, Blob by) {
    free(blob->bytes);
    *blob = by;
}

int32_t allocate_buffer(Reader *request, Writer *reply) {
    (void)reply;
    Buffer *buffer = &buffers[read_below(request, MOST_BUFFERS)];
    size_t region[2];
    region[0] = read_size(request);
    region[1] = read_size(request);
    if (request->bad) return BAD_REQUEST;
    release(&buffer->image);
    release(&buffer->inner);
    release(&buffer->whole);
    if (!region[1]) return OK;
    int32_t status;
    buffer->size = region[0] + region[1];
    buffer->whole = cl.CreateBuffer(context, CL_MEM_READ_WRITE, buffer->size, NULL, &status);
    if (status == OK && region[0]) {
        buffer->inner =
            cl.CreateSubBuffer(buffer->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, region, &status);
        if (status != OK) release(&buffer->whole);
    }
    return status;
}

int32_t keep_blob(Reader *request, Writer *reply) {
    (void)reply;
    Blob *blob = &blobs[read_below(request, MOST_BLOBS)], kept = {0};
    const uint8_t *bytes = read_bytes(request, &kept.size);
    if (request->bad || kept.size > MOST_BLOB_BYTES) return BAD_REQUEST;
    if (kept.size && !(kept.bytes = malloc(kept.size))) return OUT_OF_HOST_MEMORY;
    if (kept.size) memcpy(kept.bytes, bytes, kept.size);
    replace_blob(blob, kept);
    return OK;
}

int32_t write_buffer(Reader *request, Writer *reply) {
    (void)reply;
    const Buffer *buffer = read_allocated(request);
    const size_t offset = read_size(request);
    const Blob *blob = &blobs[read_below(request, MOST_BLOBS)];
    if (request->bad || !holds(buffer, offset, blob->size)) return BAD_REQUEST;
    return cl.EnqueueWriteBuffer(queue, buffer->whole, BLOCKING, offset, blob->size, blob->bytes, 0,
                                 NULL, NULL);
}

int32_t fill_buffer(Reader *request, Writer *reply) {
    (void)reply;
    const Buffer *buffer = read_allocated(request);
    const size_t offset = read_size(request), size = read_size(request);
    size_t length;
    const uint8_t *pattern = read_bytes(request, &length);
    if (request->bad || !length || !holds(buffer, offset, size)) return BAD_REQUEST;
    return cl.EnqueueFillBuffer(queue, buffer->whole, pattern, length, offset, size, 0, NULL, NULL);
}

int32_t read_buffer(Reader *request, Writer *reply) {
    const Buffer *buffer = read_allocated(request);
    const size_t offset = read_size(request), size = read_size(request);
    const uint32_t free_blob = read_below(request, MOST_BLOBS);
    uint32_t candidates = read_below(request, MOST_BLOBS), equal = free_blob;
    if (request->bad || size > MOST_BLOB_BYTES || !holds(buffer, offset, size)) return BAD_REQUEST;
    const Blob found = {malloc(size), size};
    if (!found.bytes) return OUT_OF_HOST_MEMORY;
    int32_t status = cl.EnqueueReadBuffer(queue, buffer->whole, BLOCKING, offset, size, found.bytes,
                                          0, NULL, NULL);
    for (; status == OK && candidates && equal == free_blob; --candidates) {
        const uint32_t id = read_below(request, MOST_BLOBS);
        if (request->bad) status = BAD_REQUEST;
        else if (blobs[id].size == size && !memcmp(blobs[id].bytes, found.bytes, size)) equal = id;
    }
    if (status == OK) write_u32(reply, equal);
    if (status == OK && equal == free_blob) {
        write_bytes(reply, found.bytes, size);
        replace_blob(&blobs[free_blob], found);
    } else {
        free(found.bytes);
    }
    return status;
}

Handle buffer_argument(Reader *request, int32_t *status) {
    const Buffer *buffer = read_allocated(request);
    if (request->bad) *status = BAD_REQUEST;
    return buffer->inner ? buffer->inner : buffer->whole;
}

/* The last image of each buffer is kept, since a driver may set it up at its first use. */
Handle image_argument(Reader *request, int32_t *status) {
    Buffer *buffer = read_allocated(request);
    size_t shape[4];
    for (int i = 0; i < 4; ++i) shape[i] = read_size(request);
    if (request->bad) {
        *status = BAD_REQUEST;
    } else if (!buffer->image || memcmp(shape, buffer->image_shape, sizeof shape)) {
        const ImageFormat format = {CL_RGBA, shape[0] == 2 ? CL_HALF_FLOAT : CL_FLOAT};
        const ImageDescription description = {
            .type = CL_MEM_OBJECT_IMAGE2D,
            .width = shape[1],
            .height = shape[2],
            .depth = 1,
            .row_pitch = shape[3],
            .buffer = buffer->inner ? buffer->inner : buffer->whole,
        };
        release(&buffer->image);
        memcpy(buffer->image_shape, shape, sizeof shape);
        buffer->image =
            cl.CreateImage(context, CL_MEM_READ_ONLY, &format, &description, NULL, status);
    }
    return buffer->image;
}
