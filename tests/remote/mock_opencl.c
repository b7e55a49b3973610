/* An OpenCL library for where no real one runs. Every kernel adds its second argument to each word
 * of its first, and takes 7 microseconds. */
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

#define INVALID_VALUE (-30)

struct Object {
    uint8_t *bytes;
    size_t size;
    unsigned references;
    Handle parent;
};

static struct Object anything, *target;
static uint32_t addend;

static Handle made(Handle object, int32_t *status) {
    *status = object ? OK : INVALID_VALUE;
    return object;
}

static int32_t give(const void *value, size_t size, size_t room, void *to, size_t *given) {
    if (given) *given = size;
    if (to && room < size) return INVALID_VALUE;
    if (to) memcpy(to, value, size);
    return OK;
}

static int32_t list_one(Handle *to, uint32_t *count) {
    if (to) *to = &anything;
    *count = 1;
    return OK;
}

#define ASKED uint32_t what, size_t room, void *to, size_t *given
#define GIVE(type, value) give(&(type){value}, sizeof(type), room, to, given)
#define GIVE_TEXT(text) give(text, sizeof text, room, to, given)

int32_t clGetPlatformIDs(uint32_t most, Handle *to, uint32_t *count) {
    return list_one(to, count);
}
int32_t clGetDeviceIDs(Handle platform, uint64_t type, uint32_t most, Handle *to, uint32_t *count) {
    return list_one(to, count);
}
int32_t clGetPlatformInfo(Handle platform, ASKED) {
    return GIVE_TEXT("Mock");
}
int32_t clGetDeviceInfo(Handle device, ASKED) {
    const size_t sides[] = {384, 256, 128};
    switch (what) {
    case 0x1000: return GIVE(uint64_t, 4); /* a GPU */
    case 0x1003: return GIVE(uint32_t, 3);
    case 0x1004: return GIVE(size_t, 384);
    case 0x1005: return give(sides, sizeof sides, room, to, given);
    case 0x102B: return GIVE_TEXT("Mock\033[2J GPU");
    default: return INVALID_VALUE;
    }
}
Handle clCreateContext(void *a, uint32_t b, void *c, void *d, void *e, int32_t *status) {
    return made(&anything, status);
}
Handle clCreateCommandQueue(Handle context, Handle device, uint64_t flags, int32_t *status) {
    return made(&anything, status);
}
static Handle memory(uint8_t *bytes, size_t size, Handle parent) {
    const Handle object = malloc(sizeof *object);
    *object = (struct Object){bytes, size, 1, parent};
    if (parent) ++parent->references;
    return object;
}
Handle clCreateBuffer(Handle context, uint64_t flags, size_t size, void *host, int32_t *status) {
    return made(size <= 1 << 23 ? memory(calloc(size, 1), size, NULL) : NULL, status);
}
Handle clCreateSubBuffer(Handle whole, uint64_t flags, uint32_t kind, size_t *at, int32_t *status) {
    return made(memory(whole->bytes + at[0], at[1], whole), status);
}
Handle clCreateImage(Handle context, uint64_t flags, void *format, ImageDescription *of, void *host,
                     int32_t *status) {
    return made(memory(of->buffer->bytes, of->buffer->size, of->buffer), status);
}
int32_t clReleaseMemObject(Handle object) {
    if (--object->references) return OK;
    if (object == target) target = NULL;
    if (object->parent) clReleaseMemObject(object->parent);
    else free(object->bytes);
    free(object);
    return OK;
}
int32_t clEnqueueWriteBuffer(Handle q, Handle to, uint32_t wait, size_t at, size_t size,
                             void *from) {
    memcpy(to->bytes + at, from, size);
    return OK;
}
int32_t clEnqueueReadBuffer(Handle q, Handle from, uint32_t wait, size_t at, size_t size,
                            void *to) {
    memcpy(to, from->bytes + at, size);
    return OK;
}
int32_t clEnqueueFillBuffer(Handle q, Handle to, uint8_t *pattern, size_t length, size_t at,
                            size_t size) {
    for (size_t i = 0; i < size; ++i) to->bytes[at + i] = pattern[i % length];
    return OK;
}
Handle clCreateProgramWithSource(Handle context, uint32_t count, void *a, void *b,
                                 int32_t *status) {
    return made(&anything, status);
}
Handle clCreateProgramWithBinary(Handle context, uint32_t count, void *a, void *b, void *c, void *d,
                                 int32_t *status) {
    return made(&anything, status);
}
int32_t clBuildProgram(Handle program, uint32_t count, void *devices, const char *options) {
    return *options ? INVALID_VALUE : OK;
}
int32_t clGetProgramInfo(Handle program, ASKED) {
    return GIVE(size_t, 0);
}
int32_t clGetProgramBuildInfo(Handle program, Handle device, ASKED) {
    return GIVE_TEXT("no options are known");
}
Handle clCreateKernel(Handle program, const char *name, int32_t *status) {
    return made(*name ? &anything : NULL, status);
}
int32_t clGetKernelWorkGroupInfo(Handle kernel, Handle device, ASKED) {
    return what == CL_KERNEL_WORK_GROUP_SIZE ? GIVE(size_t, 128) : GIVE(uint64_t, 48);
}
int32_t clSetKernelArg(Handle kernel, uint32_t index, size_t size, const void *value) {
    if (index == 0 && size == sizeof target) memcpy(&target, value, size);
    if (index == 1) memcpy(&addend, value, sizeof addend);
    return OK;
}
int32_t clEnqueueNDRangeKernel(Handle q, Handle kernel, uint32_t dimensions, void *offset,
                               const size_t *global) {
    for (size_t i = 0; target && i < global[0] && i < target->size / 4 && i < 64; ++i) {
        uint32_t word;
        memcpy(&word, target->bytes + 4 * i, 4);
        word += addend;
        memcpy(target->bytes + 4 * i, &word, 4);
    }
    return OK;
}
int32_t clGetEventProfilingInfo(Handle event, ASKED) {
    return GIVE(uint64_t, (1ull << 40) + (what == CL_PROFILING_COMMAND_END ? 7000 : 0));
}
#define SUCCEEDS(name)                                                                             \
    int32_t name(void) {                                                                           \
        return OK;                                                                                 \
    }
SUCCEEDS(clReleaseProgram)
SUCCEEDS(clReleaseKernel)
SUCCEEDS(clWaitForEvents)
SUCCEEDS(clReleaseEvent)
