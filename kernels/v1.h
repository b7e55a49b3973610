/* The arithmetic that tells ACL 21.02's ten kernels apart, besides block and K unroll.
 * Build   -DARITHMETIC: one of the three names below. */
#include "multiply.h"

INLINE void vector_multiply_add(Sums *sums, REAL a, RowN b) {
    sums->v += (SUM)a * CONVERT(SUM, N0, b.v);
}

INLINE void vector_fma(Sums *sums, REAL a, RowN b) { add_scaled_row(sums, a, b.v); }

INLINE void scalar_fma(Sums *sums, REAL a, RowN b) {
    EACH(j, N0) sums->s[j] = fma((SUM)a, (SUM)b.s[j], sums->s[j]);
}
