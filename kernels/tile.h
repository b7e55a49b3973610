/* Which M0 x N0 block of dst a work-item owns, and how it is stored. */
#include "vector.h"

#ifndef ALIGNED_N
#define ALIGNED_N 0
#endif

/* Along one axis: a block computes its lines from `start`, and stores the first `count`. */
typedef struct { int start, count; } Span;

/* The partial block is the last. */
INLINE Span span_last(int index, int block, int extent) {
    const Span span = {index * block, min(block, extent - index * block)};
    return span;
}

/* The partial block is the first, so that no block reads past the end. */
INLINE Span span_first(int index, int block, int extent) {
    const int missing = (block - extent % block) % block;
    const Span span = {max(0, index * block - missing), index == 0 ? block - missing : block};
    return span;
}

/* The first two blocks overlap and store all their lines, so some cells are written twice. */
INLINE Span span_overlap(int index, int block, int extent) {
    const Span span = {span_first(index, block, extent).start, block};
    return span;
}

/* The last block moves back to end at the edge. */
INLINE Span span_back(int index, int block, int extent) {
    const Span span = {min(index * block, extent - block), block};
    return span;
}

/* Global sizes are rounded up, so some work-items own nothing. */
#define OUTSIDE_GRID(x, y, z) \
    ((uint)(x) * N0 >= (uint)n || ((uint)(y) * M0 >= (uint)m) | ((z) >= batches))

#define DST_AT(z, first, i, col) AT(dst, DST_ROW(z, (first) + (i)) + (col))

/* Store the part of `tile` that the spans own. */
#define STORE_TILE(tile, z, rows, cols)                                                       \
    if (ALIGNED_N || cols.count == N0) {                                                      \
        EACH(i, M0) if (i < rows.count)                                                       \
            STORE_RESULT(tile[i].v, DST_AT(z, rows.start, i, cols.start));                    \
    } else {                                                                                  \
        /* Shifting lanes down keeps indices constant without a branch per cell. */           \
        for (int col = cols.start; col < cols.start + cols.count; ++col) {                    \
            EACH(i, M0) {                                                                     \
                if (i < rows.count)                                                           \
                    STORE(1, tile[i].s[0], AT(dst, DST_ROW(z, rows.start + i) + col));        \
                EACH(j, N0 - 1) tile[i].s[j] = tile[i].s[j + 1];                              \
            }                                                                                 \
        }                                                                                     \
    }

/* The same for one row of N0, in the kernels that have no tile. */
#define STORE_SPAN(type, row, cols, to)                                  \
    if (cols.count == N0) {                                              \
        STORE_AS(type, N0, row.v, to + cols.start);                      \
    } else {                                                             \
        EACH(j, N0) if (j < cols.count) (to)[cols.start + j] = row.s[j]; \
    }
