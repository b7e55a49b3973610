/* lhs * rhs on 8-bit operands and Arm's matrix multiply, rhs packed and transposed.
 * Build   -DM0 (at most m) -DN0 -DK0=4 -DH0=1, and the headers' options.
 * Layout  packed.h.
 * Launch  at least (16 * ceil(X / 4), ceil(Y / 4), batches) for X x Y blocks.
 * Edges   the last block moves back along m and is partial along n; k is a multiple of 16. */
#include "mmul_lowp.h"
#include "packed.h"

kernel void gemmlowp_mm_reshaped_only_rhs_mmul(OPERAND_PARAMS, STAGE_PARAMS) {
    MMUL_PLACE
    MMUL_OPERANDS(M0, N0)
    const Span rows = span_back(y, M0, m), cols = span_last(x, N0, n);
    rhs += RHS_ROW(z, x) * rhs_pitch + lane_row * RHS_STEP;

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    for (int p = 0; p < k; p += 16, rhs += 4 * RHS_STEP) {
        EACH(i, M0) from_a[i] = LOAD_LHS(4, LHS_ROW(z, rows.start + i) + p + 4 * lane_col);
        EACH(j, N0) from_b[j] = LOAD_OPERAND(1, 4, AT(rhs, RHS_AT(0, j)));
        MMUL_SHARE(M0, N0)
        MMUL_TILE(sums)
    }
    if (!outside) { FINISH_TILE(sums, z, rows, cols) }
}
