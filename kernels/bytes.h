/* The types of an 8-bit product. Sums are unsigned, so that they wrap as int32 does in ACL.
 * Build   -DSIGNED. */
#include "vector.h"

#if SIGNED
#define T char
#else
#define T uchar
#endif
#define OPERAND T
#define SUM uint
#define LOAD(width, from) LOAD_AS(T, width, from)
