/* How the lab's own kernels end: float sums go through the epilogue, N0 columns at a time, or,
 * with K split over work-groups, into a plane each of `partials` for lab_reduce to add up.
 * Layout  partials is (splits, batches, m, n rounded up to N0).
 * Build   -DN0; -DALIGNED_N: n is a multiple of N0; -DSPLIT: there is more than one split. */
#include "epilogue.h"

typedef VECTOR(float, N0) Floats;
#define PARTIAL_PITCH ((n + N0 - 1) / N0 * N0)
#define SPLIT_PARAMS global Floats *restrict partials, int splits, int split_depth

/* A GPU needs to be told that a vector is aligned, or it moves the lanes one by one. */
#if F16
#define LOAD_ALIGNED(width, from) CONVERT(float, width, LOAD(width, from))
#define STORE_ALIGNED(value, to) STORE(N0, value, to)
#else
#define LOAD_ALIGNED(width, from) (*(global const VECTOR(float, width) *)(from))
#define STORE_ALIGNED(value, to) (*(global Floats *)(to) = (value))
#endif

/* `row` and `col` lie inside the result, and `col` is a multiple of N0. `whole` says that all N0
 * columns are known to exist. */
#define FINISH_CELLS(sums, z, row, col, whole)                                                  \
    {                                                                                           \
        const RowN done = {                                                                     \
            finish_row(sums, bias + BIAS_ROW(z, row) + (col), alpha, beta, act_a, act_b)};      \
        global T *to = dst + DST_ROW(z, row) + (col);                                           \
        if (ALIGNED_N) STORE_ALIGNED(done.v, to);                                               \
        else if (whole || (col) + N0 <= n) STORE(N0, done.v, to);                               \
        else EACH(lane, N0 - 1) if ((col) + lane < n) STORE(1, done.s[lane], to + lane);        \
    }

/* This work-group's batch, and its share of K. */
#define PLACE_SPLIT                                                     \
    const int split = SPLIT ? get_group_id(1) : 0, z = get_group_id(2); \
    const int start = split * split_depth, end = SPLIT ? start + min(k - start, split_depth) : k;

#define PARTIAL_AT(split, z, row, col) \
    (((((split) * batches + (z)) * m + (row)) * PARTIAL_PITCH + (col)) / N0)

#define OUTPUT_CELLS(sums, split, z, row, col)                          \
    {                                                                   \
        if (SPLIT) partials[PARTIAL_AT(split, z, row, col)] = sums;     \
        else FINISH_CELLS(sums, z, row, col, false)                     \
    }
