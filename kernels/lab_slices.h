/* The work-items of a group that took turns along K add up their sums, through local memory.
 * Build   -DWM -DWN; -DSLICES, a power of two. With SLICES = 1 no local memory is used. */
#include "lab_output.h"

#define TEAM (WM * WN)
#define GROUP (TEAM * SLICES)
/* How many sums one work-item adds in a round. */
#define FAN 8

/* Leaves the totals of `sums`, an array of `count`, with the first team. */
#if SLICES > 1
#define ADD_UP_SLICES(sums, count, item)                                         \
    local Floats shares[count][GROUP];                                           \
    _Pragma("unroll") for (int teams = SLICES; teams > 1; teams /= FAN) {        \
        const int fan = teams < FAN ? teams : FAN, adders = teams / fan * TEAM;  \
        if (item < teams * TEAM) EACH(i, count) shares[i][item] = sums[i];       \
        barrier(CLK_LOCAL_MEM_FENCE);                                            \
        if (item < adders) EACH(i, count) EACH(s, FAN - 1) if (s + 1 < fan)      \
            sums[i] += shares[i][item + (s + 1) * adders];                       \
    }
#else
#define ADD_UP_SLICES(sums, count, item)
#endif
