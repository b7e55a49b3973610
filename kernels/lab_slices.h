/* The work-items of a group that took turns along K add up their sums, through local memory.
 * Build   -DWM -DWN; -DSLICES, a power of two. With SLICES = 1 no local memory is used. */
#include "lab_output.h"

#define TEAM (WM * WN)
#define GROUP (TEAM * SLICES)
/* How many sums one work-item adds in each of the two rounds. */
#define FAN (SLICES < 16 ? SLICES : 16)

/* Leaves the totals of `sums`, an array of `count`, with the first team. */
#if SLICES > 1
#define ADD_UP_SLICES(sums, count, item)                                             \
    local Floats shares[count][GROUP];                                               \
    EACH(i, count) shares[i][item] = sums[i];                                        \
    barrier(CLK_LOCAL_MEM_FENCE);                                                    \
    if (item < GROUP / FAN) EACH(i, count) {                                         \
        EACH(s, FAN - 1) sums[i] += shares[i][item + (s + 1) * (GROUP / FAN)];       \
        shares[i][item] = sums[i];                                                   \
    }                                                                                \
    if (SLICES > FAN) barrier(CLK_LOCAL_MEM_FENCE);                                  \
    if (item < TEAM) EACH(i, count) EACH(s, SLICES / FAN - 1)                        \
        sums[i] += shares[i][item + (s + 1) * TEAM];
#else
#define ADD_UP_SLICES(sums, count, item)
#endif
