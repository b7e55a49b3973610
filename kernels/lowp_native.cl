/* The int32 sums of lhs * rhs on 8-bit operands read in place.
 * Build   -DM0 (at most m) -DN0 -DK0, and the headers' options.
 * Layout  rhs is row-major, its rows padded to whole blocks.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial block is the first along m and the last along n.
 *         K's tail takes single steps. */
#include "lowp_multiply.h"

kernel void gemmlowp_mm_native(OPERAND_PARAMS, STAGE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_last(x, N0, n);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0) {
        LOAD_LHS_TILE(K0, p)
        LOAD_RHS_TILE(K0, p, LOAD_RHS)
        MULTIPLY_TILES(K0)
    }
    if (!ALIGNED_K) for (; p < k; ++p) {
        LOAD_LHS_TILE(1, p)
        LOAD_RHS_TILE(1, p, LOAD_RHS)
        MULTIPLY_ADD_TILES(1)
    }
    FINISH_TILE(sums, z, rows, cols)
}
