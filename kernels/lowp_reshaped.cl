/* The int32 sums of lhs * rhs on 8-bit operands, both packed and rhs transposed.
 * Build   -DM0 -DN0 -DK0 -DV0 -DH0, the four layout flags of packed.h, and the headers' options.
 * Layout  packed.h.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   packing pads with zeros, so K has no tail; the partial blocks are the last. */
#include "lowp_multiply.h"
#include "packed.h"

kernel void gemmlowp_mm_reshaped_lhs_nt_rhs_t(OPERAND_PARAMS, STAGE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    lhs += PACKED_LHS_ROW(z, y) + LHS_AT(y % V0, 0);
    rhs += RHS_ROW(z, x / H0) * rhs_pitch + RHS_AT(x % H0, 0);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    for (int p = 0; p < k; p += K0, lhs += LHS_STEP, rhs += RHS_STEP) {
        ROW(T, K0) a[M0], b[N0];
        EACH(i, M0) a[i].v = LOAD_LHS(K0, LHS_AT(0, i));
        EACH(j, N0) b[j].v = LOAD_OPERAND(1, K0, AT(rhs, RHS_AT(0, j)));
        MULTIPLY_TILES(K0)
    }
    const Span rows = span_last(y, M0, m), cols = span_last(x, N0, n);
    FINISH_TILE(sums, z, rows, cols)
}
