/* How a stage of lab_pipelined holds its DEPTH steps of K, and which parts a work-item copies.
 * Layout  lhs comes first, as A_PLACES rows or, transposed, columns. Then comes rhs, row by row.
 * Build   -DTRANSPOSE; -DA_WIDTH, the floats of lhs in one copy: 4 needs k to be a multiple of
 *         that, and no TRANSPOSE. */
#include "lab_tiles.h"

#define TURNS(count, at_once) (((count) + (at_once) - 1) / (at_once))

/* A_ROWS places of A_STEPS steps are copied at once, and a work-item's is A_PLACE and A_STEP.
 * READ_A puts one step of a work-item's rows into to[step], or several from there on. */
#if TRANSPOSE
/* Four of a work-item's rows lie together. That takes fewer registers, and more copies. */
#define QUADS TURNS(M0, 4)
#define A_PLACES (WM * QUADS * 4)
#define ROW_AT(place) (min((place) / (4 * WM) * 4 + (place) % 4, M0 - 1u) * WM + (place) / 4 % WM)
/* A warp copies 8 steps of 4 rows, which with this pitch fall on 32 different banks. */
#define A_AT(place, step) ((step) * (A_PLACES + 4) + (place))
#define A_SIZE A_AT(0, DEPTH)
#define A_ROWS SMALLER(GROUP / 8, WM * 4 * (QUADS == 3 ? 4 : QUADS)) /* a power of two */
#define A_STEPS (GROUP / A_ROWS)
#define A_PLACE (item / 8 % A_ROWS)
#define A_STEP ((item % 8 + item / 8 / A_ROWS * 8) % DEPTH)
#define READ_A(to, from, step)                                                          \
    EACH(quad, QUADS) {                                                                 \
        const float4 four = *(local float4 *)(from + A_AT(4 * (ty + quad * WM), step)); \
        EACH(q, SMALLER(4, M0 - 4 * quad)) (to)[step][4 * quad + q] = LANE(four, q);    \
    }
#else
#define A_PLACES TILE_M
#define ROW_AT(place) (place)
/* With an odd number of vectors to a row, neighbouring rows fall on different banks. */
#define A_AT(place, step) ((place) * (DEPTH / 4 | 1) * 4 + (step))
#define A_SIZE A_AT(TILE_M, 0)
#define A_STEPS SMALLER(DEPTH, 16 * A_WIDTH)
#define A_ROWS (GROUP * A_WIDTH / A_STEPS)
#define A_PLACE (item * A_WIDTH / A_STEPS)
#define A_STEP (item * A_WIDTH % A_STEPS)
#define READ_A(to, from, step)                                                          \
    if (step % 4 == 0) EACH(i, M0) {                                                    \
        const float4 four = *(local float4 *)(from + A_AT(ty + i * WM, step));          \
        EACH(q, 4) (to)[step + q][i] = LANE(four, q);                                   \
    }
#endif

#define B_VECTORS (DEPTH * TILE_N4)
#define STAGE_SIZE (A_SIZE + 4 * B_VECTORS)
#define A_TURNS TURNS(A_PLACES, A_ROWS)
#define A_RUNS TURNS(DEPTH, A_STEPS)
#define B_TURNS TURNS(B_VECTORS, GROUP)
#define COPIES (A_TURNS * A_RUNS + B_TURNS)
