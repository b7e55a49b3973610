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
