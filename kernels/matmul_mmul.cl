/* dst = lhs * rhs + bias on Arm's matrix multiply, each operand read in place.
 * Build   -DM0 (at most m) -DN0 (at most n), and the headers' options.
 * Layout  tile_loads.h.
 * Launch  at least (16 * ceil(X / 4), ceil(Y / 4), batches) for X x Y blocks.
 * Edges   the last blocks move back; k is a multiple of 4. */
#include "mmul_float.h"
#include "tile_loads.h"

kernel void mat_mul_native_mmul(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    MMUL_PLACE
    MMUL_OPERANDS(M0, N0)
    const Span rows = span_back(y, M0, m), cols = span_back(x, N0, n);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    for (int p = 0; p < k; p += 4) {
        LOAD_LHS_TILE(1, p + lane_col)
        LOAD_RHS_TILE(1, p + lane_row, LOAD_RHS)
        EACH(i, M0) from_a[i] = A(i, 0);
        EACH(j, N0) from_b[j] = B(j, 0);
        MMUL_SHARE(M0, N0)
        MMUL_TILE(sums)
    }
    if (!outside) { FINISH_TILE(sums, z, rows, cols) }
}
