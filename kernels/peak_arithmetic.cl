/* Multiply-adds and nothing else: each work-item does rounds * REPEATS * CHAINS * WIDTH of them.
 * Build   -DT (float or half) -DF16 -DWIDTH -DCHAINS -DREPEATS.
 * Layout  `start` has CHAINS * WIDTH values, all read from memory so that no two chains can be
 *         merged. dst has each work-item's sum of its chains. */
#if F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define JOIN(type, width) type##width
#define VECTOR(type, width) JOIN(type, width)
#if WIDTH == 1
typedef T Real;
#else
typedef VECTOR(T, WIDTH) Real;
#endif
#define UNROLLED _Pragma("unroll")
/* LLVM splits 512-bit vectors in two, unless a function takes them whole. */
#define MULTIPLY_ADD(x, a, b) (WIDTH == 16 ? fma(x, a, b) : x * a + b)

kernel void arithmetic(global const Real *start, global T *dst, float scale, float shift,
                       int rounds) {
    const Real a = (Real)((T)scale), b = (Real)((T)shift);
    const T own = get_global_id(0) % 2;
    /* Independent chains hide the latency of one multiply-add. */
    Real x[CHAINS];
    UNROLLED for (int c = 0; c < CHAINS; ++c) x[c] = start[c] + own;
    /* This starts at 0. PoCL 7 would keep the chains in memory if it saw that every work-item
     * makes the same rounds, so as to run each round for the whole group. */
    for (int r = get_global_id(1); r < rounds; ++r) {
        UNROLLED for (int step = 0; step < REPEATS; ++step) {
            UNROLLED for (int c = 0; c < CHAINS; ++c) x[c] = MULTIPLY_ADD(x[c], a, b);
        }
    }
    union { Real whole; T lanes[WIDTH]; } sum = {x[0]};
    UNROLLED for (int c = 1; c < CHAINS; ++c) sum.whole += x[c];
    T total = 0;
    UNROLLED for (int lane = 0; lane < WIDTH; ++lane) total += sum.lanes[lane];
    dst[get_global_id(0)] = total;
}
