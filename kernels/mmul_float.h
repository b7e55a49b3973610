/* mmul.h for floats: a lane holds one element, and the sums are float whatever the type. */
#include "epilogue.h"

typedef REAL Lane;
#define MMUL_SUM float
#define ADD_LANE_PRODUCT(sum, a, b) fma((float)(a), (float)(b), sum)
#include "mmul.h"
