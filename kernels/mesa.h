/* Other spellings of vector.h's macros, with which Mesa's compiler makes the code that they stand
 * for. No LLVM optimiser runs before it, so it sees the source much as it is written. */
#if MESA
/* Mesa drops the unroll pragma and leaves a large loop rolled, with its tile in memory. It does
 * unroll any loop in which a 64-bit counter indexes a private array, so each gets one. */
#undef EACH
#define EACH(i, count)                                                         \
    for (int i = 0, wide_##i __attribute__((mode(DI))) = 0, bait[(count) + 1]; \
         i < (count); bait[wide_##i++] = 0, ++i)
#endif

/* The half stand-in has no half vectors to point at. */
#if MESA && !EMULATE_F16
/* Scaling an index in 64 bits takes five instructions. No buffer reaches 2 GiB. */
#undef AT
#define AT(base, index) \
    ((__typeof__(base + 0))((global const char *)(base) + (uint)(index) * (uint)sizeof(*(base))))

/* vloadn becomes a load for each element. Only an aligned pointer gives the vector load. */
#undef LOAD_OPERAND
#define LOAD_OPERAND(aligned, width, from)                                \
    ((aligned) && width != 3 ? *(global const VECTOR(T, width) *)(from) : LOAD(width, from))
#if ALIGNED_N && N0 != 3
#undef STORE_RESULT
#define STORE_RESULT(value, to) (*(global VECTOR(DST_T, N0) *)(to) = (value))
#endif
#endif
