/* Checks every product and prints its time: mgl_self_test [PART OF A DEVICE'S NAME]
 * Exits with 1 if a product is wrong or fails, and with 2 if there is no such device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "self_test.h"

#define MOST_DEVICES 16
#define MOST_SAMPLES 200
#define FEWEST_SAMPLES 5
#define SAMPLING_US 100000

static cl_device_id find_device(const char *wanted, char *name, size_t room) {
    cl_platform_id platforms[MOST_DEVICES];
    cl_device_id devices[MOST_DEVICES], alike = NULL;
    cl_uint platform_count = 0, count;
    clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < MOST_DEVICES; ++p) {
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count))
            continue;
        for (cl_uint d = 0; d < count && d < MOST_DEVICES; ++d) {
            if (clGetDeviceInfo(devices[d], CL_DEVICE_NAME, room, name, NULL)) continue;
            const char *found = strstr(name, wanted);
            /* One runtime's name for a processor may be part of another's. */
            if (found == name) return devices[d];
            if (found && !alike) alike = devices[d];
        }
    }
    if (alike) clGetDeviceInfo(alike, CL_DEVICE_NAME, room, name, NULL);
    return alike;
}

static void *allocated(size_t size) {
    void *bytes = malloc(size);
    if (!bytes) exit((perror("mgl_self_test"), 1));
    return bytes;
}

static uint32_t pick(size_t cell, MglRole operand) {
    uint32_t mixed = ((uint32_t)cell + ((uint32_t)operand << 28)) * 0x9E3779B1u;
    mixed = (mixed ^ (mixed >> 15)) * 0x85EBCA77u;
    return ((mixed ^ (mixed >> 13)) * 0xC2B2AE3Du) >> 26;
}

static cl_int write_operand(MglGemm *gemm, const MglProduct *product, MglRole operand) {
    const MglBuffer *buffer = mgl_buffer(product, operand);
    if (!buffer) return CL_SUCCESS;
    const uint32_t *palette = cases[product - mgl_products].palettes[operand];
    const size_t size = buffer->element_bytes, count = buffer->rows * buffer->row_bytes / size;
    char *values = allocated(count * size);
    for (size_t i = 0; i < count; ++i) memcpy(values + i * size, &palette[pick(i, operand)], size);
    const cl_int status = mgl_write(gemm, operand, values);
    free(values);
    return status;
}

static double value_of(const void *result, size_t cell, const char *type) {
    if (!strcmp(type, "f32") || !strcmp(type, "q4")) return ((const float *)result)[cell];
    if (!strcmp(type, "u8")) return ((const uint8_t *)result)[cell];
    if (!strcmp(type, "s8")) return ((const int8_t *)result)[cell];
    const unsigned half = ((const uint16_t *)result)[cell], exponent = half >> 10 & 31;
    const double steps =
        exponent ? (1024 + (half & 1023)) * (double)(1u << (exponent - 1)) : half & 1023;
    return (half >> 15 ? -steps : steps) / (1 << 24);
}

/* The result is filled first, so a cell that no kernel writes keeps that byte. */
static cl_int run_over(MglGemm *gemm, void *result, size_t size, int byte) {
    cl_int status = mgl_write(gemm, MGL_RESULT, memset(result, byte, size));
    if (status == CL_SUCCESS) status = mgl_run(gemm, NULL);
    return status == CL_SUCCESS ? mgl_read(gemm, result) : status;
}

static bool is_right(MglGemm *gemm, const MglProduct *product, cl_int *status) {
    const MglBuffer *buffer = mgl_buffer(product, MGL_RESULT);
    const size_t size = buffer->rows * buffer->row_bytes;
    void *first = allocated(size), *second = allocated(size);
    bool right = !(*status = run_over(gemm, first, size, 0)) &&
                 !(*status = run_over(gemm, second, size, 255));
    if (right && !(right = !memcmp(first, second, size)))
        printf("WRONG: two runs differ, or some cells are never written\n");
    const Case *expected = &cases[product - mgl_products];
    for (const Cell *cell = expected->cells; right && cell < expected->cells + expected->cell_count;
         ++cell) {
        const double found = value_of(first, cell->number, product->shape.type);
        if (!(right = cell->low <= found && found <= cell->high))
            printf("WRONG: cell %zu is %g, not %g\n", cell->number, found,
                   (cell->low + cell->high) / 2);
    }
    free(first);
    free(second);
    return right;
}

static int by_value(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

static cl_int print_time(MglGemm *gemm, const MglProduct *product) {
    double samples[MOST_SAMPLES];
    size_t count = 0;
    for (int pass = 0; pass < 2; ++pass) { /* the first raises the device's clock */
        double spent_us = 0;
        for (count = 0; count < MOST_SAMPLES && (count < FEWEST_SAMPLES || spent_us < SAMPLING_US);
             ++count) {
            /* As in a model, the device is still busy when the timed call arrives. */
            cl_int status = mgl_run(gemm, NULL);
            if (status == CL_SUCCESS) status = mgl_run(gemm, &samples[count]);
            if (status != CL_SUCCESS) return status;
            spent_us += 2 * samples[count];
        }
    }
    qsort(samples, count, sizeof *samples, by_value);
    printf("right, %.2f us (the lab measured %.2f us)\n", samples[count / 2], product->measured_us);
    return CL_SUCCESS;
}

static void print_shape(const MglShape *shape) {
    printf("%dx%dx%dx%d %s", shape->m, shape->n, shape->k, shape->batch, shape->type);
    printf("%s%s%s", shape->bias ? ", bias" : "", *shape->activation ? ", " : "",
           shape->activation);
    printf("%s%s", shape->transpose_a ? ", transpose_a" : "",
           shape->transpose_b ? ", transpose_b" : "");
    if (shape->b_matrices != shape->batch) printf(", b_matrices=%d", shape->b_matrices);
    printf("%s: ", shape->b_changes ? ", b_changes" : "");
}

static bool passes(MglLibrary *library, const MglProduct *product) {
    const bool is_8_bit = product->shape.type[1] == '8';
    const MglQuantization *quantization = &cases[product - mgl_products].quantization;
    cl_int status;
    print_shape(&product->shape);
    fflush(stdout);
    MglGemm *gemm =
        mgl_create(library, mgl_find(&product->shape), is_8_bit ? quantization : NULL, &status);
    for (int operand = MGL_A; operand < MGL_RESULT && status == CL_SUCCESS; ++operand)
        status = write_operand(gemm, product, (MglRole)operand);
    if (status == CL_SUCCESS) status = mgl_prepare(gemm);
    const bool right = status == CL_SUCCESS && is_right(gemm, product, &status);
    if (right) status = print_time(gemm, product);
    if (status != CL_SUCCESS)
        printf("FAILED with OpenCL status %d\n%s", status,
               status == CL_BUILD_PROGRAM_FAILURE ? mgl_build_log(library) : "");
    mgl_destroy(gemm);
    return right && status == CL_SUCCESS;
}

int main(int count, char **arguments) {
    const char *wanted = count > 1 ? arguments[1] : mgl_device_name;
    char name[256];
    const cl_device_id device = find_device(wanted, name, sizeof name);
    if (!device) {
        printf("No OpenCL device's name has \"%s\" in it: give part of another's.\n", wanted);
        return 2;
    }
    cl_int status;
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    const cl_command_queue queue =
        context ? clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status) : NULL;
    MglLibrary *library = queue ? mgl_open(queue, &status) : NULL;
    if (!library) {
        printf("%s cannot be opened: OpenCL status %d.\n", name, status);
        return 2;
    }
    printf("On %s, with the kernels that were chosen on %s:\n", name, mgl_device_name);
    size_t passed = 0;
    for (size_t i = 0; i < mgl_product_count; ++i) passed += passes(library, &mgl_products[i]);
    printf("%zu of %zu products are right.\n", passed, mgl_product_count);
    mgl_close(library);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return passed != mgl_product_count;
}
