/* dst = act(alpha * lhs * rhs + beta * bias) through a ring of stages in local memory, operands in
 * place. Later stages are being copied while one is multiplied, and each step of K is multiplied
 * while the next is read into registers, across the barrier too.
 * Build   -DSTAGES, 2 or more; -DN0, 4 if n is a multiple of that and else 1; and the options of
 *         async_copy.h and of lab_tiles.h, which also gives the launch. Sizes but M0 are powers of 2.
 * Layout  a stage has lhs transposed, so any k will do, and then rhs.
 * Edges   copies are clamped along m and n and are zero past K; stores are guarded. */
#include "async_copy.h"
#include "lab_tiles.h"

#define QUADS ((M0 + 3) / 4)
#define A_PLACES (WM * QUADS * 4)
/* A warp copies 8 steps of 4 rows, which with this pitch fall on 32 different banks. */
#define A_PITCH (A_PLACES + 4)
#define STAGE_SIZE (DEPTH * (A_PITCH + TILE_N))

/* How many work-items copy side by side along each axis, and in how many turns. */
#define A_ROWS SMALLER(GROUP / 8, A_PLACES)
#define A_STEPS (GROUP / A_ROWS)
#define B_COLS SMALLER(GROUP, TILE_N / N0)
#define B_STEPS (GROUP / B_COLS)
#define A_TURNS (A_PLACES / A_ROWS)
#define B_TURNS (TILE_N / N0 / B_COLS)

/* Start to copy the stage that lies `ahead` steps into the group's share of K. */
#define COPY_STAGE(stage, ahead)                                                      \
    EACH(turn, A_TURNS) {                                                             \
        EACH(l, LARGER(DEPTH / A_STEPS, 1))                                           \
            COPY(1, a_to + (stage) + l * A_STEPS * A_PITCH + turn * A_ROWS,           \
                 a_from[turn] + l * A_STEPS, (ahead) + l * A_STEPS < a_left);         \
        a_from[turn] += DEPTH;                                                        \
    }                                                                                 \
    EACH(turn, B_TURNS) {                                                             \
        EACH(l, LARGER(DEPTH / B_STEPS, 1))                                           \
            COPY(N0, b_to + (stage) + l * B_STEPS * TILE_N + turn * B_COLS * N0,      \
                 b_from[turn] + l * B_STEPS * n, (ahead) + l * B_STEPS < b_left);     \
        b_from[turn] += DEPTH * n;                                                    \
    }                                                                                 \
    END_BATCH();

#define MULTIPLY(a, b)                \
    EACH(i, M0) EACH(j, COLS / 4)     \
        sums[i][j] = fma((float4)LANE(a[i / 4], i % 4), b[j], sums[i][j]);

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_pipelined(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS) {
    local float4 shared[LARGER(STAGES * STAGE_SIZE / 4, OUTPUT_SIZE)];
    local float *a_ring = (local float *)shared, *b_ring = a_ring + DEPTH * A_PITCH;
    PLACE_TILE

    const int a_place = item / 8 % A_ROWS, a_step = (item % 8 + item / 8 / A_ROWS * 8) % DEPTH;
    const int b_place = item % B_COLS * N0, b_step = item / B_COLS % DEPTH;
    const int a_left = end - start - a_step, b_left = end - start - b_step;
    local float *a_to = a_ring + a_step * A_PITCH + a_place;
    local float *b_to = b_ring + b_step * TILE_N + b_place;
    global const T *a_from[A_TURNS], *b_from[B_TURNS];
    EACH(l, A_TURNS) {
        /* Four of a work-item's rows lie together, to be read at once. */
        const uint place = a_place + l * A_ROWS, i = place / (4 * WM) * 4 + place % 4;
        const int row = row0 + min(i, M0 - 1u) * WM + place / 4 % WM;
        a_from[l] = lhs + LHS_ROW(z, min(row, m - 1)) + start + a_step;
    }
    EACH(l, B_TURNS) b_from[l] = rhs + RHS_ROW(z, start + b_step) * n +
                                 min(col0 + b_place + l * B_COLS * N0, n - N0);
    EACH(s, STAGES - 1) { COPY_STAGE(s * STAGE_SIZE, s * DEPTH) }

    float4 sums[M0][COLS / 4], a[2][QUADS], b[2][COLS / 4];
    EACH(i, M0) EACH(j, COLS / 4) sums[i][j] = 0;
    EACH(i, QUADS) a[1][i] = 0;
    EACH(j, COLS / 4) b[1][j] = 0;
    int reading = 0, writing = (STAGES - 1) * STAGE_SIZE;
    _Pragma("nounroll") for (int done = 0; done < end - start; done += DEPTH) {
        AWAIT_BATCHES(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        local float4 *a_at = (local float4 *)(a_ring + reading + slice * K0 * A_PITCH) + ty;
        local float4 *b_at = (local float4 *)(b_ring + reading + slice * K0 * TILE_N) + tx;
        EACH(step, K0) {
            EACH(i, QUADS) a[step % 2][i] = a_at[step * A_PITCH / 4 + i * WM];
            EACH(j, COLS / 4) b[step % 2][j] = b_at[step * TILE_N4 + j * WN];
            if (step == 0) { COPY_STAGE(writing, done + (STAGES - 1) * DEPTH) }
            MULTIPLY(a[1 - step % 2], b[1 - step % 2])
        }
        writing = reading;
        reading = reading == (STAGES - 1) * STAGE_SIZE ? 0 : reading + STAGE_SIZE;
    }
    MULTIPLY(a[1], b[1])
    /* The last copies write only zeros, but into memory that the output is about to use. */
    AWAIT_BATCHES(0);
    OUTPUT_TILE(sums, shared)
}
