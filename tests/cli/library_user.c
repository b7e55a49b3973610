/* A user's program: one 8-bit product, with its own quantization and its own buffer for the result.
 * It takes a device's name and a folder with the files a, b and bias, and writes the file result.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mgl.h"

enum { M = 9, N = 13, K = 37 };

static void transfer(const char *name, const char *mode, void *values, size_t size) {
    FILE *file = fopen(name, mode);
    assert((*mode == 'r' ? fread(values, size, 1, file) : fwrite(values, size, 1, file)) == 1);
    fclose(file);
}

static cl_device_id device_named(const char *wanted) {
    cl_platform_id platforms[8];
    cl_device_id device;
    cl_uint count;
    char name[256];
    for (clGetPlatformIDs(8, platforms, &count); count--;) {
        clGetDeviceIDs(platforms[count], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
        clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
        if (!strncmp(name, wanted, strlen(wanted))) return device;
    }
    return NULL;
}

int main(int count, char **arguments) {
    uint8_t a[M * K], b[K * N], result[M * N];
    int32_t bias[N];
    assert(count == 3 && !chdir(arguments[2]));
    transfer("a", "rb", a, sizeof a);
    transfer("b", "rb", b, sizeof b);
    transfer("bias", "rb", bias, sizeof bias);
    const cl_device_id device = device_named(arguments[1]);
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    assert(!mgl_find(&(MglShape){.m = M, .n = N, .k = K, .type = "u8"}));
    const MglProduct *product =
        mgl_find(&(MglShape){.m = M, .n = N, .k = K, .type = "u8", .bias = true});
    MglLibrary *library = mgl_open(queue, NULL);
    cl_int status;
    assert(!mgl_create(library, product, NULL, &status) && status == CL_INVALID_VALUE);
    const MglQuantization quantization = {
        .a_zero_point = 0,
        .b_zero_point = 140,
        .multiplier = 1 << 30,
        .shift = 9,
        .result_zero_point = 190,
        .lowest = 60,
        .highest = 200,
    };
    MglGemm *gemm = mgl_create(library, product, &quantization, NULL);
    assert(!mgl_write(gemm, MGL_B, b) && !mgl_write(gemm, MGL_BIAS, bias));
    assert(mgl_run(gemm, NULL) == CL_INVALID_OPERATION);
    assert(!mgl_prepare(gemm) && mgl_run(gemm, NULL) == CL_INVALID_MEM_OBJECT);
    assert(!mgl_write(gemm, MGL_A, a) && !mgl_run(gemm, NULL));

    assert(mgl_pitch(product, MGL_RESULT) == N);
    const cl_mem small = clCreateBuffer(context, CL_MEM_READ_WRITE, N, NULL, NULL);
    const cl_mem own = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof result, NULL, NULL);
    assert(mgl_use(gemm, MGL_RESULT, small) == CL_INVALID_BUFFER_SIZE);
    assert(!mgl_use(gemm, MGL_RESULT, own) && !mgl_run(gemm, NULL));
    assert(!clEnqueueReadBuffer(queue, own, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
    transfer("result", "wb", result, sizeof result);
    mgl_destroy(gemm);
    mgl_close(library);
}
