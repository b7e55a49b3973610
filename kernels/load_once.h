/* LOAD_ONCE(from) reads data that no other work-item of the group will want.
 * Build   -DPAST_CACHE, for a uint4 on NVIDIA: the load leaves the first cache to other data. */
#include "vector.h"

#if PAST_CACHE
INLINE uint4 load_past_cache(global const uint4 *from) {
    uint x, y, z, w;
    __asm__ volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "l"((size_t)from));
    return (uint4)(x, y, z, w);
}
#define LOAD_ONCE load_past_cache
#else
#define LOAD_ONCE(from) (*(from))
#endif
