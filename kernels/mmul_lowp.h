/* mmul.h for 8 bits: a lane holds four steps of K. */
#include "lowp_multiply.h"

typedef Quad Lane;
#define MMUL_SUM int
#define ADD_LANE_PRODUCT add_dot4
#include "mmul.h"
