/* dst[z, row] = scalar * the sum of that row of src (batches, m, k), wrapping.
 * Build   -DSIGNED -DDOT8; each kernel is the same with or without a dot8 builtin.
 * Launch  at least (m, batches). */
#include "dot8.h"

#define ROW_SUM_PARAMS global const T *restrict src, global uint *restrict dst, int m, int k, \
                       int batches, int scalar

INLINE uint add_tail(uint sum, global const T *row, int p, int k) {
    for (; p < k; ++p) sum += row[p];
    return sum;
}

kernel void gemmlowp_matrix_a_reduction(ROW_SUM_PARAMS) {
    const int row = get_global_id(0), z = get_global_id(1);
    if (row >= m || z >= batches) return;
    src += (z * m + row) * k;

    uint4 sums = 0;
    int p = 0;
    for (; p <= k - 16; p += 16) {
        const int16 wide = convert_int16(LOAD(16, src + p));
        sums += as_uint4(wide.s0123 + wide.s4567 + wide.s89ab + wide.scdef);
    }
    dst[z * m + row] = add_tail(sums.s0 + sums.s1 + sums.s2 + sums.s3, src, p, k) * scalar;
}

kernel void gemmlowp_matrix_a_reduction_dot8(ROW_SUM_PARAMS) {
    const int row = get_global_id(0), z = get_global_id(1);
    if (row >= m || z >= batches) return;
    src += (z * m + row) * k;

    uint sum = 0;
    int p = 0;
    for (; p <= k - 32; p += 32) {
        EACH(load, 2) {
            const union { VECTOR(T, 16) v; Quad quads[4]; } bytes = {LOAD(16, src + p + 16 * load)};
            EACH(g, 4) sum = add_dot4(sum, bytes.quads[g], (Quad)1);
        }
    }
    dst[z * m + row] = add_tail(sum, src, p, k) * scalar;
}
