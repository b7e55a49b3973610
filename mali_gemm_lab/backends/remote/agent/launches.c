#include "launches.h"

#include <stdlib.h>

#include "buffers.h"
#include "devices.h"
#include "programs.h"

#define MOST_LAUNCHES 16
#define MOST_ARGUMENTS 64
#define MOST_EVENTS 262144

enum { BUFFER, IMAGE, NUMBER, KINDS };

typedef struct {
    Handle memory; /* NULL for a number */
    uint32_t number;
} Argument;

typedef struct {
    Handle kernel;
    size_t global[3], local[3];
    uint32_t count;
    Argument arguments[MOST_ARGUMENTS];
    bool shares_kernel;
} Launch;

static int32_t read_launch(Reader *request, Launch *launch) {
    int32_t status = OK;
    launch->kernel = kernel_named(request, &status);
    for (int i = 0; i < 3; ++i) launch->global[i] = read_size(request);
    for (int i = 0; i < 3; ++i) launch->local[i] = read_size(request);
    launch->count = read_below(request, MOST_ARGUMENTS + 1);
    for (uint32_t i = 0; i < launch->count && status == OK && !request->bad; ++i) {
        Argument *argument = &launch->arguments[i];
        const uint32_t kind = read_below(request, KINDS);
        if (kind == NUMBER) *argument = (Argument){.number = read_u32(request)};
        else
            argument->memory = (kind == IMAGE ? image_argument : buffer_argument)(request, &status);
    }
    return request->bad ? BAD_REQUEST : status;
}

static int32_t enqueue(const Launch *launch, bool is_first_call, Handle *event) {
    /* A kernel holds the arguments of its last user. */
    for (uint32_t i = 0; i < launch->count && (is_first_call || launch->shares_kernel); ++i) {
        const Argument *argument = &launch->arguments[i];
        const int32_t status =
            argument->memory
                ? cl.SetKernelArg(launch->kernel, i, sizeof argument->memory, &argument->memory)
                : cl.SetKernelArg(launch->kernel, i, sizeof argument->number, &argument->number);
        if (status != OK) return status;
    }
    const size_t *local = launch->local[0] ? launch->local : NULL;
    return cl.EnqueueNDRangeKernel(queue, launch->kernel, 3, NULL, launch->global, local, 0, NULL,
                                   event);
}

static int32_t write_duration(Handle event, Writer *reply) {
    uint64_t start = 0, end = 0;
    int32_t status =
        cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (status == OK)
        status = cl.GetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    write_u64(reply, end - start);
    return status;
}

int32_t launch_kernels(Reader *request, Writer *reply) {
    static Launch launches[MOST_LAUNCHES];
    const uint32_t calls = read_below(request, MOST_EVENTS + 1);
    const uint32_t count = read_below(request, MOST_LAUNCHES + 1), total = calls * count;
    int32_t status = total && total <= MOST_EVENTS ? OK : BAD_REQUEST;
    for (uint32_t i = 0; i < count && status == OK; ++i) {
        status = read_launch(request, &launches[i]);
        launches[i].shares_kernel = false;
        for (uint32_t j = 0; j < i; ++j)
            if (launches[j].kernel == launches[i].kernel)
                launches[j].shares_kernel = launches[i].shares_kernel = true;
    }
    if (status != OK) return status;

    Handle *events = malloc(total * sizeof *events);
    if (!events) return OUT_OF_HOST_MEMORY;
    uint32_t queued = 0;
    while (queued < total && status == OK) {
        status = enqueue(&launches[queued % count], queued < count, &events[queued]);
        queued += status == OK;
    }
    const int32_t waited = queued ? cl.WaitForEvents(1, &events[queued - 1]) : OK;
    const size_t start = reply->size;
    if (status == OK) status = waited;
    for (uint32_t i = 0; i < queued; ++i) {
        if (status == OK) status = write_duration(events[i], reply);
        cl.ReleaseEvent(events[i]);
    }
    if (status != OK) reply->size = start;
    free(events);
    return status;
}
