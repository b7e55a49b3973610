/* The multiply-adds at the heart of a float product. */
#include "epilogue.h"

/* sums[:] += a * b[:] */
INLINE void add_scaled_row(Sums *sums, REAL a, VECTOR(REAL, N0) b) {
    sums->v = fma((VECTOR(SUM, N0))(SUM)a, CONVERT(SUM, N0, b), sums->v);
}

/* One term of a dot product. In mixed precision ACL rounds the product to half. */
INLINE SUM add_product(SUM sum, REAL a, REAL b) {
    return FLOAT_STAGES ? sum + (SUM)(a * b) : fma((SUM)a, (SUM)b, sum);
}

/* A Mali's FMA takes two halves, and Mesa pairs only those that the source does. */
#define HALVES_IN_PAIRS (MESA && F16 && !EMULATE_F16 && !FLOAT_STAGES && N0 % 2 == 0)

/* Add to each sum the dot product of `depth` steps of its row, A(i, q), and its COLUMN(j). */
#if HALVES_IN_PAIRS
#define ADD_DOT_PRODUCTS(depth, COLUMN)                                                    \
    EACH(pair, N0 / 2) {                                                                   \
        const ROW(half, depth) even = {COLUMN(2 * pair)}, odd = {COLUMN(2 * pair + 1)};    \
        EACH(q, depth) EACH(i, M0) {                                                       \
            half2 *sum = (half2 *)&sums[i] + pair;                                         \
            *sum = fma((half2)A(i, q), (half2)(even.s[q], odd.s[q]), *sum);                \
        }                                                                                  \
    }
#elif !POINTER_LOADS && !MESA
/* As in ACL, the whole block is loaded first, and the sums go row by row. */
#define ADD_DOT_PRODUCTS(depth, COLUMN)                                                    \
    ROW(REAL, depth) columns[N0];                                                          \
    EACH(j, N0) columns[j].v = COLUMN(j);                                                  \
    EACH(i, M0) EACH(j, N0) EACH(q, depth)                                                 \
        sums[i].s[j] = add_product(sums[i].s[j], A(i, q), columns[j].s[q]);
#else
/* A CPU has too few vector registers for that, and Mesa does not move the loads down again. */
#define ADD_DOT_PRODUCTS(depth, COLUMN)                                                    \
    EACH(j, N0) {                                                                          \
        const ROW(REAL, depth) column = {COLUMN(j)};                                       \
        EACH(i, M0) EACH(q, depth)                                                         \
            sums[i].s[j] = add_product(sums[i].s[j], A(i, q), column.s[q]);                \
    }
#endif
