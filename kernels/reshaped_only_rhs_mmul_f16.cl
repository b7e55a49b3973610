/* dst = act(alpha * lhs * rhs + beta * bias) in f16, on the matrix multiply that sums in f16.
 * Build   -DM0 (at most m) -DN0 (even) -DK0=1 -DH0=4, interleaved and not transposed;
 *         and the headers' options.
 * Layout  packed.h; rhs may be an image.
 * Launch  at least (16 * ceil(X / 4), ceil(Y / 4), batches) for X x Y blocks.
 * Edges   the first two blocks overlap along m, and the last is partial along n;
 *         k is a multiple of 4. */
#include "epilogue.h"
#include "packed.h"

typedef VECTOR(REAL, 2) Lane;
#include "mmul_lanes.h"

/* One call multiplies 4 x 4 by 4 x 8. Lanes 4r and 4r + 1 hold row r of a, two steps each, and
 * lane 4j + c holds step j of two columns of b. Lane 4r + c gets row r of those two columns. */
#if EMULATE_MMUL
INLINE Lane mmul_stand_in(local const Lane *a, local const Lane *b, int item, Lane sum) {
    EACH(j, 4) {
        const Lane steps = a[item / 4 * 4 + j / 2];
        sum = fma((Lane)(j % 2 ? steps.y : steps.x), b[item / 16 * 16 + 4 * j + item % 4], sum);
    }
    return sum;
}
#define MMUL_PAIR(i, j, sum) mmul_stand_in(all_a[i], all_b[j], item, sum)
#else
#define MMUL_PAIR(i, j, sum) arm_matrix_multiply_af0(from_a[i], from_b[j], sum)
#endif

kernel void gemm_mm_reshaped_only_rhs_nt_mmul_fp16(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    MMUL_PLACE
    MMUL_OPERANDS(M0, N0 / 2)
    const Span rows = span_overlap(y, M0, m), cols = span_last(x, N0, n);
    const int rhs_y = RHS_ROW(z, x / H0);

    Lane pairs[M0][N0 / 2];
    EACH(i, M0) EACH(j, N0 / 2) pairs[i][j] = 0;
    for (int p = 0; p < k; p += 4) {
        EACH(i, M0) from_a[i] = LOAD_LHS(2, LHS_ROW(z, rows.start + i) + p + 2 * (lane_col % 2));
        const RowN b = {LOAD_RHS(N0, rhs_y, (p + lane_row) * RHS_STEP + RHS_AT(x % H0, 0))};
        EACH(j, N0 / 2) from_b[j] = (Lane)(b.s[2 * j], b.s[2 * j + 1]);
        MMUL_SHARE(M0, N0 / 2)
        EACH(i, M0) EACH(j, N0 / 2) pairs[i][j] = MMUL_PAIR(i, j, pairs[i][j]);
    }

    Sums sums[M0];
    EACH(i, M0) EACH(j, N0) sums[i].s[j] = j % 2 ? pairs[i][j / 2].y : pairs[i][j / 2].x;
    if (!outside) { FINISH_TILE(sums, z, rows, cols) }
}
