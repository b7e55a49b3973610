/* How a product runs: the types of the tables in mgl_products.c. Programs need only mgl.h. */
#ifndef MGL_PLAN_H
#define MGL_PLAN_H

#include "mgl.h"

typedef struct {
    const char **lines;
    cl_uint line_count;
    const char *options;
} MglProgram;

typedef struct {
    MglRole role;
    size_t element_bytes, rows, row_bytes, pitch_bytes;
} MglBuffer;

/* `value` is a buffer's place in the plan, or the bits of a number. The later kinds come from the
 * product's quantization. */
typedef struct {
    enum {
        MGL_BUFFER,
        MGL_IMAGE,
        MGL_BITS,
        MGL_A_OFFSET,
        MGL_B_OFFSET,
        MGL_K_OFFSET,
        MGL_MULTIPLIER,
        MGL_SHIFT,
        MGL_RESULT_OFFSET,
        MGL_LOWEST,
        MGL_HIGHEST
    } kind;
    int32_t value;
} MglArgument;

typedef struct {
    size_t program;
    const char *kernel;
    bool prepares;
    size_t global[3], local[3]; /* a local size of zeros is left to the driver */
    cl_uint argument_count;
    const MglArgument *arguments;
} MglLaunch;

struct MglPlan {
    size_t buffer_count;
    const MglBuffer *buffers;
    size_t launch_count;
    const MglLaunch *launches;
};

extern const MglProgram mgl_programs[];
extern const size_t mgl_program_count;

/* NULL if the product has none in this role. */
const MglBuffer *mgl_buffer(const MglProduct *product, MglRole role);

#endif
