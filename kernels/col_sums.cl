/* dst[z, col] = scalar * the sum of that column of src (batches, k, n), wrapping.
 * Build   -DSIGNED -DN0 (at most n).
 * Layout  the rows of src and dst are src_pitch and dst_pitch apart.
 * Launch  at least (ceil(n / N0), batches).
 * Edges   the partial block is the first; K is summed four steps at a time, then singly. */
#include "bytes.h"
#include "tile.h"

kernel void gemmlowp_matrix_b_reduction(global const T *restrict src, global uint *restrict dst,
                                        int n, int k, int batches, int src_pitch, int dst_pitch,
                                        int scalar) {
    const int x = get_global_id(0), z = get_global_id(1);
    if (x * N0 >= n || z >= batches) return;
    const Span cols = span_first(x, N0, n);
    src += z * k * src_pitch + cols.start;

    ROW(uint, N0) sums;
    sums.v = 0;
    int p = 0;
    for (; p <= k - 4; p += 4)
        EACH(q, 4) sums.v += CONVERT(uint, N0, LOAD(N0, src + (p + q) * src_pitch));
    for (; p < k; ++p) sums.v += CONVERT(uint, N0, LOAD(N0, src + p * src_pitch));

    sums.v *= (uint)scalar;
    STORE_SPAN(uint, sums, cols, dst + z * dst_pitch)
}
