/* lhs * rhs on 8-bit operands, rhs packed and transposed, with the output stage fused or not.
 * Build   -DM0 (at most m) -DN0 -DK0 -DH0 -DRHS_INTERLEAVE, and the headers' options.
 * Layout  packed.h.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the first two blocks overlap along m, and the last is partial along n; K's tail takes
 *         single steps. */
#include "lowp_multiply.h"
#include "packed.h"

#define LOAD_TILES(depth)        \
    LOAD_LHS_TILE(depth, p)      \
    ROW(T, depth) b[N0];         \
    EACH(j, N0) b[j].v = LOAD_OPERAND(1, depth, AT(rhs, RHS_AT(0, j)));

kernel void gemmlowp_mm_reshaped_only_rhs_t(OPERAND_PARAMS, STAGE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_overlap(y, M0, m), cols = span_last(x, N0, n);
    rhs += RHS_ROW(z, x / H0) * rhs_pitch + RHS_AT(x % H0, 0);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0, rhs += RHS_STEP) {
        LOAD_TILES(K0)
        MULTIPLY_TILES(K0)
    }
    if (!ALIGNED_K) for (; p < k; ++p, ++rhs) {
        LOAD_TILES(1)
        MULTIPLY_ADD_TILES(1)
    }
    FINISH_TILE(sums, z, rows, cols)
}
