#include "programs.h"

#include <string.h>

#include "devices.h"

#define MOST_PROGRAMS 256
#define MOST_KERNELS 8
#define MOST_NAME_BYTES 256
#define MOST_OUTPUT_BYTES (MOST_MESSAGE_BYTES / 2)

typedef struct {
    Handle program, kernels[MOST_KERNELS];
    char names[MOST_KERNELS][MOST_NAME_BYTES];
} Program;

static Program programs[MOST_PROGRAMS];

static void release(Program *built) {
    for (int i = 0; i < MOST_KERNELS && built->kernels[i]; ++i) cl.ReleaseKernel(built->kernels[i]);
    if (built->program) cl.ReleaseProgram(built->program);
    memset(built, 0, sizeof *built);
}

static void write_log(Handle program, Writer *reply) {
    size_t size = 0;
    cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    if (size > MOST_OUTPUT_BYTES) return;
    uint8_t *log = write_space(reply, size);
    if (cl.GetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL))
        reply->size -= size;
}

/* Asking for the binary also makes PoCL finish compiling now, and not at the first launch. */
static void write_binary(Handle program, Writer *reply) {
    size_t size = 0;
    cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    if (!size || size > MOST_OUTPUT_BYTES) return;
    uint8_t *binary = write_space(reply, size);
    if (cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        reply->size -= size;
}

int32_t build_program(Reader *request, Writer *reply) {
    Program *built = &programs[read_below(request, MOST_PROGRAMS)];
    const char *options = read_text(request);
    const bool is_binary = read_u32(request);
    size_t size;
    const uint8_t *bytes = read_bytes(request, &size);
    const char *source = (const char *)bytes;
    if (request->bad || !size) return BAD_REQUEST;
    release(built);
    int32_t status;
    built->program =
        is_binary ? cl.CreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, &status)
                  : cl.CreateProgramWithSource(context, 1, &source, &size, &status);
    if (status != OK) return status;
    status = cl.BuildProgram(built->program, 1, &device, options, NULL, NULL);
    if (status != OK) {
        write_log(built->program, reply);
        release(built);
    } else if (!is_binary) {
        write_binary(built->program, reply);
    }
    return status;
}

Handle kernel_named(Reader *request, int32_t *status) {
    Program *built = &programs[read_below(request, MOST_PROGRAMS)];
    const char *name = read_text(request);
    const bool usable = !request->bad && built->program && strlen(name) < MOST_NAME_BYTES;
    for (int i = 0; usable && i < MOST_KERNELS; ++i) {
        if (!built->kernels[i]) {
            strcpy(built->names[i], name);
            return built->kernels[i] = cl.CreateKernel(built->program, name, status);
        }
        if (!strcmp(built->names[i], name)) return built->kernels[i];
    }
    *status = BAD_REQUEST;
    return NULL;
}

int32_t query_kernel(Reader *request, Writer *reply) {
    int32_t status = OK;
    const Handle kernel = kernel_named(request, &status);
    if (status != OK) return status;
    size_t group = 0;
    uint64_t private_bytes = 0;
    status = cl.GetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof group,
                                       &group, NULL);
    if (status != OK) return status;
    cl.GetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof private_bytes,
                              &private_bytes, NULL);
    write_u64(reply, group);
    write_u64(reply, private_bytes);
    return OK;
}
