/* Vectors of every width through the builtins and conversions that the families rely on.
 * A compiler that mistakes its CPU gets scalar code right, and these wrong.
 * Layout  `floats` is three rows of 16, and `bytes` two. For each width there are four rows of 16
 *         in `dst`; lanes beyond the width are left alone.
 * Launch  one work-item. */
#define TRY(n)                                                                                 \
    {                                                                                          \
        const float##n x = vload##n(0, floats), y = vload##n(0, floats + 16);                  \
        const float##n z = vload##n(0, floats + 32);                                           \
        const int##n signed_bytes = convert_int##n(vload##n(0, (global const char *)bytes));   \
        const int##n unsigned_bytes = convert_int##n(vload##n(0, bytes + 16));                 \
        const uchar##n clamped = convert_uchar##n##_sat(signed_bytes + unsigned_bytes);        \
        vstore##n(fma(x, y, z), 0, dst);                                                       \
        vstore##n(select(fmax(x, y), fabs(z), x < z), 0, dst + 16);                            \
        vstore##n(convert_float##n(signed_bytes * unsigned_bytes), 0, dst + 32);               \
        vstore##n(convert_float##n(clamped), 0, dst + 48);                                     \
        dst += 64;                                                                             \
    }

kernel void self_test(global const float *floats, global const uchar *bytes, global float *dst) {
    TRY(2) TRY(3) TRY(4) TRY(8) TRY(16)
}
