/* Read a buffer once. dst has each work-item's sum of what it read, modulo 2^32.
 * Build   -DWORDS (a vector of uint).
 * Layout  the buffer is four parts of `part` vectors, read side by side to keep more loads in
 *         flight. In each, work-item i reads i * item_stride + s * step_stride for s < steps. */
kernel void read_all(global const WORDS *in, global WORDS *dst, int part, int item_stride,
                     int step_stride, int steps) {
    global const WORDS *at = in + get_global_id(0) * item_stride;
    WORDS sum = 0;
    for (int s = 0; s < steps; ++s, at += step_stride)
        sum += (at[0] + at[part]) + (at[2 * part] + at[3 * part]);
    dst[get_global_id(0)] = sum;
}
