/* Matrix products, each with the kernels that mali_gemm_lab measured as fastest on one device.
 *
 *     const MglProduct *product = mgl_find(&(MglShape){.m = 196, .n = 384, .k = 64});
 *     MglLibrary *library = mgl_open(queue, &status);
 *     MglGemm *gemm = mgl_create(library, product, NULL, &status);
 *     mgl_write(gemm, MGL_B, weights);
 *     mgl_prepare(gemm);
 *     mgl_write(gemm, MGL_A, input), mgl_run(gemm, NULL), mgl_read(gemm, output);
 *
 * Matrices are row-major, and those of a batch follow each other. Statuses are OpenCL's. A library
 * and its products serve one thread at a time. MIT licence, as mali_gemm_lab has. */
#ifndef MGL_H
#define MGL_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* result = activation(A x B + bias). A field that is left out has the meaning in brackets. */
typedef struct {
    int m, n, k, batch;     /* (a batch of 1) */
    const char *type;       /* "f32", "f16", "u8", "s8" or "q4" ("f32") */
    const char *activation; /* as the self-test prints it, such as "brelu(a=6.0)" (none) */
    bool bias;              /* n values: of the product's type, or int32 for 8-bit types */
    bool b_changes;         /* (B is constant, and is packed once) */
    int b_matrices;         /* fewer than the batch are used in turn (one for each) */
    bool transpose_a, transpose_b;
} MglShape;

typedef struct {
    MglShape shape;
    const char *config;
    double measured_us; /* by the lab, on the device named below */
    const struct MglPlan *plan;
} MglProduct;

/* An 8-bit result is its int32 sum times multiplier / 2^31, shifted right, plus its zero point, and
 * then clamped. The clamp is also how an 8-bit product applies its activation. */
typedef struct {
    int32_t a_zero_point, b_zero_point, multiplier, shift, result_zero_point, lowest, highest;
} MglQuantization;

/* A "q4" product is of floats, but for B. That and its scales and zero points are as ONNX Runtime's
 * MatMulNBits holds them: 4 bits, blocks of 32, and two zero points to a byte. */
typedef enum {
    MGL_A,
    MGL_B,
    MGL_BIAS,
    MGL_SCALES,
    MGL_ZERO_POINTS,
    MGL_RESULT,
    MGL_SCRATCH
} MglRole;
typedef struct MglLibrary MglLibrary;
typedef struct MglGemm MglGemm;

extern const char *const mgl_device_name;
extern const MglProduct mgl_products[];
extern const size_t mgl_product_count;

/* NULL if this product was not exported. */
const MglProduct *mgl_find(const MglShape *shape);

/* The queue must be in order. Each program is built once, for the first product that needs it. */
MglLibrary *mgl_open(cl_command_queue queue, cl_int *status);
/* The compiler's words about the last build that failed. */
const char *mgl_build_log(const MglLibrary *library);
/* Destroy its products first. */
void mgl_close(MglLibrary *library);

/* Only 8-bit products take a quantization. */
MglGemm *mgl_create(MglLibrary *library, const MglProduct *product,
                    const MglQuantization *quantization, cl_int *status);
void mgl_destroy(MglGemm *gemm);

/* Copy an operand, whose rows have no padding, to the device. */
cl_int mgl_write(MglGemm *gemm, MglRole operand, const void *values);
/* Or use a buffer of your own for an operand or the result, so that nothing is copied. Its rows
 * must be mgl_pitch bytes apart, with zeros in any padding. */
cl_int mgl_use(MglGemm *gemm, MglRole role, cl_mem buffer);
size_t mgl_pitch(const MglProduct *product, MglRole role);

/* Pack a constant B, after it and any bias, scales and zero points have been given. Packing frees
 * what it has used up, so give B, its scales and its zero points again before a second call. */
cl_int mgl_prepare(MglGemm *gemm);
/* Enqueue one product. If `microseconds` is not NULL, wait, and give the kernels' time; the queue
 * must then have CL_QUEUE_PROFILING_ENABLE. A missing operand gives CL_INVALID_MEM_OBJECT, and a
 * missing mgl_prepare gives CL_INVALID_OPERATION. */
cl_int mgl_run(MglGemm *gemm, double *microseconds);
/* Wait, and copy the result from the device. */
cl_int mgl_read(MglGemm *gemm, void *values);

#ifdef __cplusplus
}
#endif
#endif
