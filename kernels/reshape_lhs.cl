/* Pack src (batches, m, k) into M0 x K0 blocks. One work-item moves one block.
 * Build   -DT -DM0 -DK0 -DV0 -DLHS_INTERLEAVE -DLHS_TRANSPOSE -DLHS_3D.
 * Layout  packed.h.
 * Launch  at least (ceil(k / K0), ceil(m / M0), batches).
 * Edges   cells past m or k are zero; strips that do not exist are never written. */
#include "block.h"
#include "planes.h"

kernel void gemm_reshape_lhs_matrix(global const T *restrict src, global T *restrict dst, int m,
                                    int k, int batches, int height, int pad) {
    const int step = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (step * K0 >= k || y * M0 >= m || z >= batches) return;

    ROW(T, K0) block[M0];
    EACH(i, M0) {
        const int row = y * M0 + i, col = step * K0;
        global const T *from = src + STORED_ROW(LHS_3D, z * m + row, height, pad) * k + col;
        LOAD_PADDED(block[i], K0, from, row < m ? k - col : 0)
    }
    dst += PACKED_LHS_ROW(z, y) + step * LHS_STEP;
#if LHS_TRANSPOSE
    STORE_COLUMNS(block, M0, K0, dst, LHS_AT, y % V0)
#else
    STORE_ROWS(block, M0, K0, dst, LHS_AT, y % V0)
#endif
}
