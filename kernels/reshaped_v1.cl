/* The five gemm_mm_interleaved_transposed kernels of ACL 21.02: both operands packed.
 * Build   -DKERNEL (the name) -DM0=4 -DN0 -DK0=4 (of lhs) -DV0 -DH0 -DUNROLL,
 *         and the headers' options.
 *         -DLHS_LOAD: elements of lhs to a load, 4 or, where two steps adjoin, 8.
 * Layout  lhs is transposed and interleaved and rhs has K0 = 1, so in both, one step of K is one
 *         vector of each strip.
 * Launch  at least (ceil(n / N0), ceil(m / 4), batches).
 * Edges   the partial blocks are the last; K's tail takes single steps. */
#include "v1.h"
#include "packed.h"

#define MULTIPLY_STEPS(width)                                      \
    const ROW(REAL, width) a = {LOAD_LHS(width, 0)};               \
    EACH(q, width / M0) {                                          \
        const RowN b = {LOAD_RHS(N0, rhs_y, rhs_x)};               \
        EACH(i, M0) ARITHMETIC(&sums[i], a.s[q * M0 + i], b);      \
        lhs += V0 * M0;                                            \
        rhs_x += H0 * N0;                                          \
    }

kernel void KERNEL(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const int rhs_y = RHS_ROW(z, x / H0);
    int rhs_x = x % H0 * N0;
    lhs += PACKED_LHS_ROW(z, y) + y % V0 * M0;

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - UNROLL; p += UNROLL) {
        EACH(load, UNROLL * M0 / LHS_LOAD) { MULTIPLY_STEPS(LHS_LOAD) }
    }
    for (; p < k; ++p) { MULTIPLY_STEPS(M0) }
    const Span rows = span_last(y, M0, m), cols = span_last(x, N0, n);
    FINISH_TILE(sums, z, rows, cols)
}
