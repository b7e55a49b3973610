#include "devices.h"

#define MOST 32
#define MOST_ANSWER_BYTES 65536
#define EVERY_TYPE 0xFFFFFFFF

Handle device, context, queue;

static Handle devices[MOST], platform_of[MOST];
static uint32_t count;

int32_t list_devices(Reader *request, Writer *reply) {
    const char *library = read_text(request);
    const size_t start = reply->size;
    if (request->bad || count) return BAD_REQUEST;
    if (!load_opencl(library, reply)) return NO_OPENCL;
    reply->size = start;
    Handle platforms[MOST];
    uint32_t listed = 0;
    cl.GetPlatformIDs(MOST, platforms, &listed);
    for (uint32_t p = 0; p < listed && p < MOST && count < MOST; ++p) {
        uint32_t found = 0;
        if (cl.GetDeviceIDs(platforms[p], EVERY_TYPE, MOST - count, devices + count, &found))
            continue;
        for (; found && count < MOST; --found) platform_of[count++] = platforms[p];
    }
    write_u32(reply, count);
    return OK;
}

int32_t query_device(Reader *request, Writer *reply) {
    static uint8_t answer[MOST_ANSWER_BYTES];
    const uint32_t index = read_below(request, count), of_platform = read_u32(request);
    const uint32_t parameter = read_u32(request);
    if (request->bad) return BAD_REQUEST;
    size_t size = 0;
    const int32_t status =
        of_platform
            ? cl.GetPlatformInfo(platform_of[index], parameter, sizeof answer, answer, &size)
            : cl.GetDeviceInfo(devices[index], parameter, sizeof answer, answer, &size);
    if (status == OK && size <= sizeof answer) write_bytes(reply, answer, size);
    return status;
}

int32_t open_device(Reader *request, Writer *reply) {
    (void)reply;
    const uint32_t index = read_below(request, count);
    if (request->bad || context) return BAD_REQUEST;
    int32_t status;
    device = devices[index];
    context = cl.CreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (status == OK)
        queue = cl.CreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    return status;
}
