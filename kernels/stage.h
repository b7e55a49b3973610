/* From raw 8-bit sums to the result: offsets, bias and fixed-point requantisation.
 *   x = sums + a_offset * col_sums + b_offset * row_sum + k_offset + bias
 * Layout  the arrays with an entry per column are padded to whole blocks.
 * Build   -DDST_T -DA_OFFSET -DB_OFFSET -DBIAS; -DREQUANT: 0 none, 1 per tensor, 2 per column. */
#include "vector.h"

typedef VECTOR(int, N0) Ints;
typedef VECTOR(uint, N0) Uints;
#define AS_INTS PASTE(as_, VECTOR(int, N0))
#define AS_UINTS PASTE(as_, VECTOR(uint, N0))

#define STAGE_PARAMS                                                                         \
    global const uint *sum_col, global const uint *sum_row, global const uint *bias,         \
    global const int *multipliers, global const int *shifts, int a_offset, int b_offset,     \
    int k_offset, int multiplier, int shift, int result_offset, int low, int high
#define STAGE_ARGS                                                                           \
    sum_col, sum_row, bias, multipliers, shifts, a_offset, b_offset, k_offset, multiplier,   \
    shift, result_offset, low, high

/* Two roundings: the product's ties go up, then the shift's go away from zero. */
INLINE Ints rescale(Uints x, Ints multiplier, Ints shift) {
    const Ints left = max(-shift, (Ints)0), right = max(shift, (Ints)0);
    const VECTOR(long, N0) product =
        CONVERT(long, N0, AS_INTS(x << AS_UINTS(left))) * CONVERT(long, N0, multiplier);
    const Ints high =
        CONVERT(int, N0, min((product + (1L << 30)) >> 31, (VECTOR(long, N0))INT_MAX));
    const Ints mask = AS_INTS(((Uints)1 << AS_UINTS(right)) - 1u);
    const Ints threshold = (mask >> 1) - (high >> 31);
    /* A sign bit tests remainder > threshold, since Oclgrind widens a true lane to 255. */
    return (high >> right) + AS_INTS((AS_UINTS(threshold) - AS_UINTS(high & mask)) >> 31);
}

INLINE VECTOR(DST_T, N0) finish_row(Uints x, uint row_sum, Uints col_sums, int col, STAGE_PARAMS) {
    if (A_OFFSET) x += col_sums * (uint)a_offset;
    if (B_OFFSET) x += row_sum * (uint)b_offset;
    if (A_OFFSET && B_OFFSET) x += (uint)k_offset;
    if (BIAS) x += LOAD_AS(uint, N0, bias + col);
    if (!REQUANT) return CONVERT(DST_T, N0, AS_INTS(x));
    const Ints scaled = REQUANT == 2
        ? rescale(x, LOAD_AS(int, N0, multipliers + col), LOAD_AS(int, N0, shifts + col))
        : rescale(x, (Ints)multiplier, (Ints)shift);
    return CONVERT(DST_T, N0, clamp(add_sat(scaled, (Ints)result_offset), (Ints)low, (Ints)high));
}

/* The sums as the reduction kernels left them. */
#define STORED_ROW_SUM(z, row) (B_OFFSET ? sum_row[(z) * m + min(row, m - 1)] : 0)
#define STORED_COL_SUMS(rhs_z, col) \
    (A_OFFSET ? LOAD_AS(uint, N0, sum_col + (rhs_z) * ((n + N0 - 1) / N0 * N0) + (col)) : (Uints)0)
