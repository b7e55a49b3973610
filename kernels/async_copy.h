/* Copies from global to local memory that go on while a work-item computes.
 * COPY(width, to, from, wanted) copies 1 or 4 aligned elements as floats, or writes zeros and reads
 * nothing. END_BATCH closes a batch of copies, and AWAIT_BATCHES waits for all but the newest few.
 * Build   -DASYNC_COPY: use NVIDIA's instructions. Without it, each copy is made at once. */
#include "lab_output.h"

#if ASYNC_COPY
#define ASYNC(instruction, bytes, to, from, wanted)                                    \
    __asm__ volatile("{ .reg .pred skip; setp.eq.s32 skip, %2, 0; " instruction        \
                     ".shared.global [%0], [%1], " bytes ", skip; }" ::"r"((uint)(size_t)(to)), \
                     "l"((size_t)(from)), "r"((int)(wanted)) : "memory")
#define COPY_1(to, from, wanted) ASYNC("cp.async.ca", "4", to, from, wanted)
#define COPY_4(to, from, wanted) ASYNC("cp.async.cg", "16", to, from, wanted)
#define END_BATCH() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_BATCHES(newest) __asm__ volatile("cp.async.wait_group %0;" ::"n"(newest) : "memory")
#else
#define COPY_1(to, from, wanted) (*(to) = (wanted) ? (float)LOAD(1, from) : 0)
#define COPY_4(to, from, wanted) (*(local float4 *)(to) = (wanted) ? LOAD_ALIGNED(4, from) : 0)
#define END_BATCH()
#define AWAIT_BATCHES(newest)
#endif
#define COPY(width, to, from, wanted) PASTE(COPY_, width)(to, from, wanted)
