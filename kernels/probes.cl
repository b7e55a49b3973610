/* One small use of each optional capability, to learn whether a device really has it.
 * Build   one of -DHALF -DIMAGE -DDOT8_KHRONOS -DDOT8_ARM -DDOT8_ARM_ACCUMULATE -DMMUL
 *         -DNON_UNIFORM.
 * Layout  `in` is two rows of small whole numbers, a and b, each `pitch` long; dst has 16 cells.
 * Launch  16 work-items in one group; for NON_UNIFORM, in groups of 6. */
#if defined(HALF)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#elif defined(DOT8_ARM)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#elif defined(DOT8_ARM_ACCUMULATE)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#endif

#ifdef IMAGE
kernel void probe(read_only image2d_t in, global float *dst, int pitch) {
    const int i = get_global_id(0);
    dst[i] = read_imagef(in, (int2)(i, 1)).s2;
}
#else
kernel void probe(global const float *in, global float *dst, int pitch) {
    const int i = get_global_id(0);
    const float4 a = vload4(i, in), b = vload4(i, in + pitch);
    const char4 a8 = convert_char4(a), b8 = convert_char4(b);
#if defined(HALF)
    const half4 products = convert_half4(a) * convert_half4(b);
    dst[i] = products.s0 + products.s1 + products.s2 + products.s3;
#elif defined(DOT8_KHRONOS) && defined(__opencl_c_integer_dot_product_input_4x8bit)
    dst[i] = dot(a8, b8);
#elif defined(DOT8_KHRONOS)
    dst[i] = dot_4x8packed_ss_int(as_uint(a8), as_uint(b8));
#elif defined(DOT8_ARM)
    dst[i] = arm_dot(a8, b8);
#elif defined(DOT8_ARM_ACCUMULATE)
    dst[i] = arm_dot_acc(a8, b8, i) - i;
#elif defined(MMUL)
    dst[i] = arm_matrix_multiply(in[i], in[pitch + i], 0.0f);
#elif defined(NON_UNIFORM)
    if (i < 16) dst[i] = get_local_size(0);
#endif
}
#endif
