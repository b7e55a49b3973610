/* Vectors of four: one lane by its number, and a load that may run past the end of a row. */
#include "real.h"

#define LANE(v, q) ((q) == 0 ? v.s0 : (q) == 1 ? v.s1 : (q) == 2 ? v.s2 : v.s3)

/* The first `count` of four elements, then zeros. */
#define ELEMENT_OR_ZERO(i) (i < count ? (float)LOAD(1, from + i) : 0)
INLINE float4 load_some(global const T *from, int count) {
    return (float4)(ELEMENT_OR_ZERO(0), ELEMENT_OR_ZERO(1), ELEMENT_OR_ZERO(2), ELEMENT_OR_ZERO(3));
}
