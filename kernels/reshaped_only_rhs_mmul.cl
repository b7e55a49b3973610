/* dst = act(alpha * lhs * rhs + beta * bias) on Arm's matrix multiply, with rhs packed.
 * Build   -DM0 (at most m) -DN0 -DK0=1 -DH0=4, interleaved and not transposed;
 *         and the headers' options.
 * Layout  packed.h; rhs may be an image.
 * Launch  at least (16 * ceil(X / 4), ceil(Y / 4), batches) for X x Y blocks.
 * Edges   the last block moves back along m and is partial along n; k is a multiple of 4. */
#include "mmul_float.h"
#include "packed.h"

kernel void gemm_mm_reshaped_only_rhs_nt_mmul(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    MMUL_PLACE
    MMUL_OPERANDS(M0, N0)
    const Span rows = span_back(y, M0, m), cols = span_last(x, N0, n);
    const int rhs_y = RHS_ROW(z, x / H0);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    for (int p = 0; p < k; p += 4) {
        EACH(i, M0) from_a[i] = LOAD_LHS(1, LHS_ROW(z, rows.start + i) + p + lane_col);
        const RowN b = {LOAD_RHS(N0, rhs_y, (p + lane_row) * RHS_STEP + RHS_AT(x % H0, 0))};
        EACH(j, N0) from_b[j] = b.s[j];
        MMUL_SHARE(M0, N0)
        MMUL_TILE(sums)
    }
    if (!outside) { FINISH_TILE(sums, z, rows, cols) }
}
