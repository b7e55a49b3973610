/* The element type of a float product: T in memory, REAL in registers.
 * Build   -DF16, and -DEMULATE_F16 for the stand-in: it stores half and computes in float. */
#include "vector.h"

#if F16
#define T half
#else
#define T float
#endif
#define DST_T T
#define OPERAND REAL

#if EMULATE_F16
#define REAL float
/* PoCL renames builtins by macro, so their names cannot be pasted together. */
#define HALF_LOAD(width, from) HALF_LOAD_##width(0, from)
#define HALF_STORE(width, value, to) HALF_STORE_##width(value, 0, to)
#define HALF_LOAD_1 vload_half
#define HALF_LOAD_2 vload_half2
#define HALF_LOAD_3 vload_half3
#define HALF_LOAD_4 vload_half4
#define HALF_LOAD_8 vload_half8
#define HALF_LOAD_16 vload_half16
#define HALF_STORE_1 vstore_half
#define HALF_STORE_2 vstore_half2
#define HALF_STORE_3 vstore_half3
#define HALF_STORE_4 vstore_half4
#define HALF_STORE_8 vstore_half8
#define HALF_STORE_16 vstore_half16
#define LOAD(width, from) HALF_LOAD(width, from)
#define STORE(width, value, to) HALF_STORE(width, value, to)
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
#define LOAD_K0_WHOLE(aligned, from) LOAD_KEPT(T, K0, from)
#else
#define LOAD_K0_WHOLE(aligned, from) LOAD_OPERAND(aligned, K0, from)
#endif
