/* The inner forms of a float product. */
#include "epilogue.h"

/* sums[:] += a * b[:] */
INLINE void add_scaled_row(Sums *sums, REAL a, VECTOR(REAL, N0) b) {
    sums->v = fma((VECTOR(SUM, N0))(SUM)a, CONVERT(SUM, N0, b), sums->v);
}

/* One term of a dot product. In mixed precision ACL rounds the product to half. */
INLINE SUM add_product(SUM sum, REAL a, REAL b) {
    return FLOAT_STAGES ? sum + (SUM)(a * b) : fma((SUM)a, (SUM)b, sum);
}
