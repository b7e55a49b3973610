/* Quantized MatMul: operands read in place, their row and column sums formed on the way.
 * Build   -DM0 (at most m) -DN0 (at most n) -DK0, and the headers' options.
 * Layout  tile_loads.h.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial blocks are the first; K's tail takes single steps. */
#include "lowp_multiply.h"

#define MULTIPLY_STEPS(depth, MULTIPLY)                                                      \
    LOAD_LHS_TILE(depth, p)                                                                  \
    LOAD_RHS_TILE(depth, p, LOAD_RHS)                                                        \
    MULTIPLY(depth)                                                                          \
    EACH(g, (depth + 3) / 4) {                                                               \
        EACH(i, M0) row_sums[i] = add_dot4(row_sums[i], QUAD(A, i, g, depth), (Quad)1);      \
        EACH(j, N0) col_sums.s[j] = add_dot4(col_sums.s[j], QUAD(B, j, g, depth), (Quad)1);  \
    }

kernel void mat_mul_native_quantized(OPERAND_PARAMS, STAGE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_first(x, N0, n);

    Sums sums[M0], col_sums;
    uint row_sums[M0];
    EACH(i, M0) sums[i].v = row_sums[i] = 0;
    col_sums.v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0) { MULTIPLY_STEPS(K0, MULTIPLY_TILES) }
    if (!ALIGNED_K) for (; p < k; ++p) { MULTIPLY_STEPS(1, MULTIPLY_ADD_TILES) }
    FINISH_TILE_WITH(sums, z, rows, cols, row_sums[i], col_sums.v)
}
