/* The five gemm_mm_floating_point kernels of ACL 21.02: both operands read in place.
 * Build   -DKERNEL (the name) -DM0 (at most m) -DN0 -DK0 (the unroll), and the headers' options.
 * Layout  rhs is row-major, its rows padded to whole blocks.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial block is the first along m and the last along n.
 *         K's tail takes single steps. */
#include "v1.h"
#include "tile_loads.h"

#define MULTIPLY_STEPS(depth)                                        \
    LOAD_LHS_TILE(depth, p)                                          \
    EACH(q, depth) {                                                 \
        const RowN b = {LOAD_RHS(N0, RHS_ROW(z, p + q), cols.start)}; \
        EACH(i, M0) ARITHMETIC(&sums[i], A(i, q), b);                \
    }

kernel void KERNEL(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_last(x, N0, n);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0) { MULTIPLY_STEPS(K0) }
    if (!ALIGNED_K) for (; p < k; ++p) { MULTIPLY_STEPS(1) }
    FINISH_TILE(sums, z, rows, cols)
}
