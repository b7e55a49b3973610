/* The part of OpenCL that the agent uses, so that building it needs no headers or library. */
#ifndef OPENCL_H
#define OPENCL_H

#include "wire.h"

typedef struct Object *Handle;

typedef struct {
    uint32_t order, type;
} ImageFormat;

typedef struct {
    uint32_t type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    uint32_t mip_levels, samples;
    Handle buffer;
} ImageDescription;

enum {
    CL_MEM_READ_WRITE = 1,
    CL_MEM_READ_ONLY = 4,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_RGBA = 0x10B5,
    CL_HALF_FLOAT = 0x10DD,
    CL_FLOAT = 0x10DE,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_PRIVATE_MEM_SIZE = 0x11B4,
    CL_BUFFER_CREATE_TYPE_REGION = 0x1220,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};

#define ANSWER size_t, void *, size_t *
#define EVENTS uint32_t, const Handle *, Handle *
#define OPENCL_FUNCTIONS(F)                                                                        \
    F(int32_t, GetPlatformIDs, uint32_t, Handle *, uint32_t *)                                     \
    F(int32_t, GetPlatformInfo, Handle, uint32_t, ANSWER)                                          \
    F(int32_t, GetDeviceIDs, Handle, uint64_t, uint32_t, Handle *, uint32_t *)                     \
    F(int32_t, GetDeviceInfo, Handle, uint32_t, ANSWER)                                            \
    F(Handle, CreateContext, const intptr_t *, uint32_t, const Handle *, void *, void *,           \
      int32_t *)                                                                                   \
    F(Handle, CreateCommandQueue, Handle, Handle, uint64_t, int32_t *)                             \
    F(Handle, CreateBuffer, Handle, uint64_t, size_t, void *, int32_t *)                           \
    F(Handle, CreateSubBuffer, Handle, uint64_t, uint32_t, const void *, int32_t *)                \
    F(Handle, CreateImage, Handle, uint64_t, const ImageFormat *, const ImageDescription *,        \
      void *, int32_t *)                                                                           \
    F(int32_t, ReleaseMemObject, Handle)                                                           \
    F(int32_t, EnqueueWriteBuffer, Handle, Handle, uint32_t, size_t, size_t, const void *, EVENTS) \
    F(int32_t, EnqueueReadBuffer, Handle, Handle, uint32_t, size_t, size_t, void *, EVENTS)        \
    F(int32_t, EnqueueFillBuffer, Handle, Handle, const void *, size_t, size_t, size_t, EVENTS)    \
    F(Handle, CreateProgramWithSource, Handle, uint32_t, const char **, const size_t *, int32_t *) \
    F(Handle, CreateProgramWithBinary, Handle, uint32_t, const Handle *, const size_t *,           \
      const uint8_t **, int32_t *, int32_t *)                                                      \
    F(int32_t, BuildProgram, Handle, uint32_t, const Handle *, const char *, void *, void *)       \
    F(int32_t, GetProgramInfo, Handle, uint32_t, ANSWER)                                           \
    F(int32_t, GetProgramBuildInfo, Handle, Handle, uint32_t, ANSWER)                              \
    F(int32_t, ReleaseProgram, Handle)                                                             \
    F(Handle, CreateKernel, Handle, const char *, int32_t *)                                       \
    F(int32_t, GetKernelWorkGroupInfo, Handle, Handle, uint32_t, ANSWER)                           \
    F(int32_t, SetKernelArg, Handle, uint32_t, size_t, const void *)                               \
    F(int32_t, ReleaseKernel, Handle)                                                              \
    F(int32_t, EnqueueNDRangeKernel, Handle, Handle, uint32_t, const size_t *, const size_t *,     \
      const size_t *, EVENTS)                                                                      \
    F(int32_t, WaitForEvents, uint32_t, const Handle *)                                            \
    F(int32_t, GetEventProfilingInfo, Handle, uint32_t, ANSWER)                                    \
    F(int32_t, ReleaseEvent, Handle)

#define AS_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
    OPENCL_FUNCTIONS(AS_FIELD)
} OpenCL;

extern OpenCL cl;

/* Fills `cl` from the first library that has a platform, or says in `faults` why none did. */
bool load_opencl(const char *chosen_library, Writer *faults);

#endif
