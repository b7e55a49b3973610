/* Quantized MatMul on Arm's matrix multiply, each operand read in place.
 * Build   -DM0 (at most m) -DN0 (at most n), and the headers' options.
 * Layout  tile_loads.h.
 * Launch  at least (16 * ceil(X / 4), ceil(Y / 4), batches) for X x Y blocks.
 * Edges   the last blocks move back; k is a multiple of 16. */
#include "mmul_lowp.h"

kernel void mat_mul_native_quantized_mmul(OPERAND_PARAMS, STAGE_PARAMS) {
    MMUL_PLACE
    /* One more operand on each side is all ones: products with it are the row and column sums. */
    MMUL_OPERANDS(M0 + 1, N0 + 1)
    from_a[M0] = from_b[N0] = 1;
    const Span rows = span_back(y, M0, m), cols = span_back(x, N0, n);

    Sums sums[M0], col_sums;
    uint row_sums[M0];
    EACH(i, M0) sums[i].v = row_sums[i] = 0;
    col_sums.v = 0;

    for (int p = 0; p < k; p += 16) {
        LOAD_LHS_TILE(4, p + 4 * lane_col)
        LOAD_RHS_TILE(4, p + 4 * lane_row, LOAD_RHS)
        EACH(i, M0) from_a[i] = QUAD(A, i, 0, 4);
        EACH(j, N0) from_b[j] = QUAD(B, j, 0, 4);
        MMUL_SHARE(M0 + 1, N0 + 1)
        MMUL_TILE(sums)
        EACH(i, M0) row_sums[i] = MMUL(i, N0, row_sums[i]);
        EACH(j, N0) col_sums.s[j] = MMUL(M0, j, col_sums.s[j]);
    }
    if (!outside) { FINISH_TILE_WITH(sums, z, rows, cols, row_sums[i], col_sums.v) }
}
