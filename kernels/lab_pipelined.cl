/* dst = act(alpha * lhs * rhs + beta * bias) through a ring of stages in local memory. Later stages
 * are being copied while one is multiplied, and each step of K is multiplied while the next is read
 * into registers, across the barrier too.
 * Build   -DSTAGES, 2 or more; -DN0, 4 if n is a multiple of that and else 1; -DSTAGGER, explained
 *         below; -DPACKED; and the options of async_copy.h, lab_stages.h and lab_tiles.h, which
 *         also gives the launch. Sizes but M0 and COLS are powers of 2.
 * Layout  with PACKED, rhs is in panels of TILE_N columns. Without it, n is a multiple of 4.
 * Edges   copies are clamped along m and n and are zero past K; stores are guarded. */
#include "async_copy.h"
#include "lab_stages.h"

/* Reads of local memory wait behind copies, so a stage's copies are spread over this many steps. */
#define SPREAD (TRANSPOSE ? K0 / 2 : K0)
#define B_PITCH (PACKED ? TILE_N : n)
#define B_FROM(turn) (PACKED ? b_from[0] + 4 * (turn) * GROUP : b_from[turn])
#define IS_DUE(copy, part, parts) ((copy) * (parts) / COPIES == (part))
#define IS_WITHIN(first, turn, at_once, count) \
    (((turn) + 1) * (at_once) <= (count) || (first) + (turn) * (at_once) < (count))

/* Start one part of the copies into `stage`, from `p` steps into the group's share of K. */
#define COPY_STAGE(stage, p, part, parts)                                          \
    EACH(turn, A_TURNS) EACH(l, A_RUNS)                                            \
        if (IS_DUE(turn * A_RUNS + l, part, parts) &&                              \
            IS_WITHIN(a_place, turn, A_ROWS, A_PLACES))                            \
            COPY(A_WIDTH, a_to + (stage) + A_AT(turn * A_ROWS, l * A_STEPS),       \
                 a_from[turn] + l * A_STEPS, (p) + l * A_STEPS < depth - a_step);  \
    EACH(turn, B_TURNS)                                                            \
        if (IS_DUE(COPIES - B_TURNS + turn, part, parts) &&                        \
            IS_WITHIN(item, turn, GROUP, B_VECTORS))                               \
            COPY(4, b_to + (stage) + 4 * turn * GROUP, B_FROM(turn),               \
                 (int)((item + turn * GROUP) / TILE_N4) < depth - (p));            \
    if ((part) == (parts) - 1) {                                                   \
        END_BATCH();                                                               \
        const int move = STAGGER && (p) + DEPTH == whole ? DEPTH - whole : DEPTH;  \
        EACH(turn, A_TURNS) a_from[turn] += move;                                  \
        EACH(turn, B_TURNS) b_from[turn] += move * B_PITCH;                        \
        (p) += move;                                                               \
        if (STAGGER && (p) == first) (p) = whole;                                  \
    }

#define MULTIPLY(step) \
    EACH(i, M0) EACH(j, COLS / 4) sums[i][j] = fma((float4)a[step][i], b[step][j], sums[i][j]);

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_pipelined(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS) {
    local float4 shared[LARGER(STAGES * STAGE_SIZE / 4, OUTPUT_SIZE)];
    local float *a_ring = (local float *)shared, *b_ring = a_ring + A_SIZE;
    PLACE_TILE

    /* Small tiles that all read the same lines at once would queue for them. With STAGGER each
     * starts at another stage, by steps of the golden ratio, and goes round. */
    const int depth = end - start, whole = (depth + DEPTH - 1u) / DEPTH * DEPTH;
    const int first = STAGGER ? mul_hi(tile * 0x9E3779B9u, (uint)whole / DEPTH) * DEPTH : 0;
    const uint a_place = A_PLACE;
    const int a_step = A_STEP;
    local float *a_to = a_ring + A_AT(a_place, a_step), *b_to = b_ring + 4 * item;
    global const T *a_from[A_TURNS], *b_from[B_TURNS];
    EACH(turn, A_TURNS) {
        const int row = row0 + ROW_AT(a_place + turn * A_ROWS);
        a_from[turn] = lhs + LHS_ROW(z, min(row, m - 1)) + start + first + a_step;
    }
    EACH(turn, B_TURNS) {
        const uint at = item + turn * GROUP;
        /* The column multiplies first, for the reason given at OUTPUT_TILE. */
        const int step = start + first + at / TILE_N4, col = col0 + 4 * at % TILE_N;
        const int in_panel = RHS_ROW(z, tile_n) * rhs_pitch + (start + first) * TILE_N + 4 * at;
        b_from[turn] = rhs + (PACKED ? in_panel : RHS_ROW(z, step) * n + min(col, n - 4));
    }
    int copying = first;
    EACH(s, STAGES - 1) { COPY_STAGE(s * STAGE_SIZE, copying, 0, 1) }

    /* The registers of step 0 hold the last step of the stage before. */
    float a[1 + K0][M0];
    float4 sums[M0][COLS / 4], b[1 + K0][COLS / 4];
    EACH(i, M0) EACH(j, COLS / 4) sums[i][j] = 0;
    EACH(i, M0) a[0][i] = 0;
    EACH(j, COLS / 4) b[0][j] = 0;
    int reading = 0, writing = (STAGES - 1) * STAGE_SIZE, done = 0;
    _Pragma("nounroll") do {
        AWAIT_BATCHES(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        local float *a_at = a_ring + reading + A_AT(0, slice * K0);
        local float4 *b_at = (local float4 *)(b_ring + reading + slice * K0 * TILE_N) + tx;
        EACH(step, K0) {
            READ_A(a + 1, a_at, step)
            EACH(j, COLS / 4) b[1 + step][j] = b_at[step * TILE_N4 + j * WN];
            COPY_STAGE(writing, copying, step, SPREAD)
            MULTIPLY(step)
        }
        EACH(i, M0) a[0][i] = a[K0][i];
        EACH(j, COLS / 4) b[0][j] = b[K0][j];
        writing = reading;
        reading = reading == (STAGES - 1) * STAGE_SIZE ? 0 : reading + STAGE_SIZE;
    } while ((done += DEPTH) < depth);
    MULTIPLY(0)
    /* The last copies write only zeros, but into memory that the output is about to use. */
    AWAIT_BATCHES(0);
    OUTPUT_TILE(sums, shared)
}
