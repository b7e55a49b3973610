/* The offset contribution and output stage of stage.h, for kernels that do not fuse them.
 * Build   -DN0 (at most n), and the options of stage.h.
 * Layout  mm and dst are (batches, m, n); batch z takes the column sums z % rhs_batches.
 * Launch  at least (ceil(n / N0), m, batches).
 * Edges   the partial block is the first. */
#include "stage.h"
#include "tile.h"

kernel void gemmlowp_offset_contribution(global const uint *restrict mm, global DST_T *restrict dst,
                                         int m, int n, int batches, int rhs_batches, STAGE_PARAMS) {
    const int x = get_global_id(0), row = get_global_id(1), z = get_global_id(2);
    if (x * N0 >= n || row >= m || z >= batches) return;
    const Span cols = span_first(x, N0, n);
    const int at = (z * m + row) * n;

    const ROW(DST_T, N0) finished = {
        finish_row(LOAD_AS(uint, N0, mm + at + cols.start), STORED_ROW_SUM(z, row),
                   STORED_COL_SUMS(z % rhs_batches, cols.start), cols.start, STAGE_ARGS)};
    STORE_SPAN(DST_T, finished, cols, dst + at)
}
