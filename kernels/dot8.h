/* add_dot4(sum, a, b): sum plus the dot product of four bytes.
 * Build   -DDOT8: 0 none, 1 the stand-in, 2 Khronos' dot, 3 arm_dot_acc, 4 arm_dot. */
#include "bytes.h"

#if DOT8 == 3
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#elif DOT8 == 4
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

typedef VECTOR(T, 4) Quad;

INLINE uint add_dot4(uint sum, Quad a, Quad b) {
#if DOT8 == 2 && defined(__opencl_c_integer_dot_product_input_4x8bit)
    return sum + dot(a, b);
#elif DOT8 == 2 && SIGNED
    return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b));
#elif DOT8 == 2
    return sum + dot_4x8packed_uu_uint(as_uint(a), as_uint(b));
#elif DOT8 == 3 && SIGNED
    return arm_dot_acc(a, b, (int)sum);
#elif DOT8 == 3
    return arm_dot_acc(a, b, sum);
#elif DOT8 == 4
    return sum + arm_dot(a, b);
#else
    const int4 products = convert_int4(a) * convert_int4(b);
    return sum + (products.s0 + products.s1 + products.s2 + products.s3);
#endif
}
