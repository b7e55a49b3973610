/* The packed layouts, shared by the kernels that write them and those that read them.
 * A block of M0 x K0 (lhs) or K0 x N0 (rhs) is stored as vectors: its rows or, transposed, its
 * columns. A packed row holds V0 or H0 strips of blocks, one K0 step after another. Within a
 * step the strips follow one another or, interleaved, take turns vector by vector. */
#define PACKED_AT(interleave, strips, count, width, strip, vector) \
    (((interleave) ? (vector) * (strips) + (strip) : (strip) * (count) + (vector)) * (width))

#define LHS_STEP (V0 * M0 * K0)
#define LHS_AT(strip, vector) \
    PACKED_AT(LHS_INTERLEAVE, V0, LHS_TRANSPOSE ? K0 : M0, LHS_TRANSPOSE ? M0 : K0, strip, vector)
/* The start of the packed row that holds block row y of batch z. */
#define PACKED_LHS_ROW(z, y) \
    (((z) * ((m + V0 * M0 - 1) / (V0 * M0)) + (y) / V0) * ((k + K0 - 1) / K0 * LHS_STEP))

#define RHS_STEP (H0 * N0 * K0)
#define RHS_AT(strip, vector) \
    PACKED_AT(RHS_INTERLEAVE, H0, RHS_TRANSPOSE ? N0 : K0, RHS_TRANSPOSE ? K0 : N0, strip, vector)
/* The packed row that holds block column x, and its strip in that row. */
#define STRIP_ROW(x) ((int)((uint)(x) / H0))
#define STRIP(x) ((int)((uint)(x) % H0))
