/* The element type of a float product: T in memory, REAL in registers.
 * Build   -DF16, and -DEMULATE_F16 for the stand-in: it stores half and computes in float. */
#include "vector.h"

#if F16
#define T half
#else
#define T float
#endif
#define DST_T T

#if EMULATE_F16
#define REAL float
#define vload_half1 vload_half
#define vstore_half1 vstore_half
#define LOAD(width, from) PASTE(vload_half, width)(0, from)
#define STORE(width, value, to) PASTE(vstore_half, width)(value, 0, to)
#else
#if F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#define REAL T
#define LOAD(width, from) LOAD_AS(T, width, from)
#define STORE(width, value, to) STORE_AS(T, width, value, to)
#endif

/* For a vector whose lanes are used one by one. On a CPU, LLVM would split the load and put the
 * pieces together again as gathers, many times slower. */
#if POINTER_LOADS && !EMULATE_F16 && K0 >= 4
#define LOAD_K0_WHOLE(from) LOAD_KEPT(T, K0, from)
#else
#define LOAD_K0_WHOLE(from) LOAD(K0, from)
#endif
