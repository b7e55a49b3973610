/* Pack src (batches, k, n) into K0 x N0 blocks. One work-item moves one block.
 * Build   -DT -DN0 -DK0 -DRHS_INTERLEAVE -DRHS_TRANSPOSE; -DH0 is a number or `strips`.
 * Layout  packed.h, with packed rows `pitch` elements apart.
 * Launch  at least (ceil(n / N0), ceil(k / K0), batches).
 * Edges   cells past k or n are zero; strips that do not exist are never written. */
#include "block.h"

kernel void gemm_reshape_rhs_matrix(global const T *restrict src, global T *restrict dst, int n,
                                    int k, int batches, int pitch, int strips) {
    const int x = get_global_id(0), step = get_global_id(1), z = get_global_id(2);
    if (x * N0 >= n || step * K0 >= k || z >= batches) return;

    ROW(T, N0) block[K0];
    EACH(i, K0) {
        const int row = step * K0 + i, col = x * N0;
        global const T *from = src + (z * k + row) * n + col;
        LOAD_PADDED(block[i], N0, from, row < k ? n - col : 0)
    }
    const int packed_rows = (n + H0 * N0 - 1) / (H0 * N0);
    dst += (z * packed_rows + x / H0) * pitch + step * RHS_STEP;
#if RHS_TRANSPOSE
    STORE_COLUMNS(block, K0, N0, dst, RHS_AT, x % H0)
#else
    STORE_ROWS(block, K0, N0, dst, RHS_AT, x % H0)
#endif
}
