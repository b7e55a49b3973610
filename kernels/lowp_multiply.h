/* The multiply-adds and the final store of an 8-bit product, on the tiles of tile_loads.h. */
#include "dot8.h"
#include "operands.h"
#include "tile.h"
#include "tile_loads.h"
#include "stage.h"

typedef ROW(uint, N0) Sums;
#define STORE(width, value, to) STORE_AS(DST_T, width, value, to)

/* Steps 4g to 4g + 3 of one line of a tile, with zeros past its depth. */
#define STEP_OR_ZERO(TILE, line, q, depth) (T)((q) < depth ? TILE(line, (q) % depth) : 0)
#define QUAD(TILE, line, g, depth)                                                            \
    (Quad)(STEP_OR_ZERO(TILE, line, 4 * g, depth), STEP_OR_ZERO(TILE, line, 4 * g + 1, depth), \
           STEP_OR_ZERO(TILE, line, 4 * g + 2, depth), STEP_OR_ZERO(TILE, line, 4 * g + 3, depth))

#define MULTIPLY_ADD_TILES(depth)                              \
    EACH(q, depth) {                                           \
        ROW(T, N0) step;                                       \
        EACH(j, N0) step.s[j] = B(j, q);                       \
        const Ints wide = CONVERT(int, N0, step.v);            \
        EACH(i, M0) sums[i].v += AS_UINTS(wide * (int)A(i, q)); \
    }

#if DOT8
#define MULTIPLY_TILES(depth)                              \
    EACH(g, (depth + 3) / 4) EACH(i, M0) EACH(j, N0)       \
        sums[i].s[j] = add_dot4(sums[i].s[j], QUAD(A, i, g, depth), QUAD(B, j, g, depth));
#else
#define MULTIPLY_TILES MULTIPLY_ADD_TILES
#endif

/* `row_sum` is an expression in the tile's row i. */
#define FINISH_TILE_WITH(sums, z, rows, cols, row_sum, col_sums)                              \
    ROW(DST_T, N0) finished[M0];                                                              \
    EACH(i, M0) finished[i].v = finish_row(sums[i].v, row_sum, col_sums, cols.start, STAGE_ARGS); \
    STORE_TILE(finished, z, rows, cols)

#define FINISH_TILE(sums, z, rows, cols)                                   \
    const Uints col_sums = STORED_COL_SUMS(RHS_BATCH(z), cols.start);      \
    FINISH_TILE_WITH(sums, z, rows, cols, STORED_ROW_SUM(z, rows.start + i), col_sums)
