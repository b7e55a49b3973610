/* Arm's cooperative matrix multiply. Sixteen lanes hold a 4 x 4 tile each of a, b and the sums:
 * lane 4r + c gets the sum over t of a(4r + t) * b(4t + c).
 * MMUL(i, j, sum) adds from_a[i] times from_b[j]. A Lane is one float or half, or four bytes. */
#include "mmul_lanes.h"

#if EMULATE_MMUL
INLINE SUM mmul_stand_in(local const Lane *a, local const Lane *b, int item, SUM sum) {
    EACH(t, 4)
        sum = ADD_LANE_PRODUCT(sum, a[item / 4 * 4 + t], b[item / 16 * 16 + 4 * t + item % 4]);
    return sum;
}
#define MMUL(i, j, sum) mmul_stand_in(all_a[i], all_b[j], item, sum)
#else
#define MMUL(i, j, sum) (SUM)arm_matrix_multiply(from_a[i], from_b[j], (MMUL_SUM)(sum))
#endif

#define MMUL_TILE(sums) EACH(i, M0) EACH(j, N0) sums[i].s[j] = MMUL(i, j, sums[i].s[j]);
