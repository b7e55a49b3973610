/* What a user's own kernel needs to run a real layer. The lab puts it before the user's source.
 * Build   -DT; -DLAYER_8_BIT; -DLAYER_BIAS; -DLAYER_ACTIVATION for floats, -DREQUANT for 8 bits. */
#define PACK_PARAMS global const T *b, global T *packed, int N, int K
/* Which matrix of B the batch z multiplies by. */
#define B_MATRIX(z) ((z) % layer_b_matrices)

#if LAYER_8_BIT
typedef int SUM;
#define LAYER_PARAMS                                                                               \
    int layer_b_matrices, global const int *layer_bias, global const int *layer_multipliers,       \
    global const int *layer_shifts, int A_OFFSET, int B_OFFSET, int layer_k_offset,                \
    int layer_multiplier, int layer_shift, int layer_offset, int layer_low, int layer_high

/* ACL's two roundings: the product's ties go up, then the shift's go away from zero. */
static inline int layer_rescale(int x, int multiplier, int shift) {
    const long product = (long)as_int(as_uint(x) << max(-shift, 0)) * multiplier;
    const long high = min((product + (1L << 30)) >> 31, (long)INT_MAX);
    const long size = (long)(abs(high) + ((1UL << max(shift, 0)) >> 1)) >> max(shift, 0);
    return (int)(high < 0 ? -size : size);
}

#define FINISH(sum, col)                                                                           \
    ((T)clamp(add_sat(layer_rescale((sum) + (LAYER_BIAS ? layer_bias[col] : 0),                    \
                                    REQUANT == 2 ? layer_multipliers[col] : layer_multiplier,      \
                                    REQUANT == 2 ? layer_shifts[col] : layer_shift),               \
                      layer_offset), layer_low, layer_high))
#else
#include "activation.h"

typedef float SUM;
#ifndef LAYER_ACTIVATION /* a kernel that only packs */
#define LAYER_ACTIVATION act_identity
#endif
#define LAYER_PARAMS int layer_b_matrices, global const T *layer_bias, float layer_a, float layer_b
/* Adding this zero, unlike +0, changes no float, so the compiler drops the addition. */
#define A_OFFSET (-0.0f)
#define B_OFFSET (-0.0f)

static inline float layer_activate(float x, float a, float b) {
    return LAYER_ACTIVATION(float, x, a, b);
}

#define FINISH(sum, col) \
    ((T)layer_activate((sum) + (LAYER_BIAS ? (float)layer_bias[col] : -0.0f), layer_a, layer_b))
#endif

#define A_VALUE(element) ((SUM)(element) + A_OFFSET)
#define B_VALUE(element) ((SUM)(element) + B_OFFSET)
