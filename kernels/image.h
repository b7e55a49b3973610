/* Reading the right operand, through an RGBA image that aliases its buffer or directly.
 * LOAD_RHS(width, y, x) is `width` elements from column x of row y. With an image, both are
 * multiples of four.
 * Build   -DRHS_IMAGE, and -DEMULATE_IMAGE for the stand-in: it reads pixels from the buffer. */

#if RHS_IMAGE && !EMULATE_IMAGE
#define RHS_PARAM read_only image2d_t rhs
#if F16 && !EMULATE_F16
#define PIXEL(y, x) read_imageh(rhs, (int2)(x, y))
#else
#define PIXEL(y, x) read_imagef(rhs, (int2)(x, y))
#endif
#else
#define RHS_PARAM global const T *restrict rhs
#define PIXEL(y, x) LOAD_OPERAND(1, 4, AT(rhs, (y) * rhs_pitch + 4 * (x)))
#endif

#if RHS_IMAGE
#define PIXELS_4(y, x) PIXEL(y, x)
#define PIXELS_8(y, x) (VECTOR(REAL, 8))(PIXELS_4(y, x), PIXELS_4(y, (x) + 1))
#define PIXELS_16(y, x) (VECTOR(REAL, 16))(PIXELS_8(y, x), PIXELS_8(y, (x) + 2))
#define LOAD_RHS(width, y, x) PASTE(PIXELS_, width)(y, (x) >> 2)
#define LOAD_RHS_ALONG_K(y, x) LOAD_RHS(K0, y, x)
#else
#define RHS_PLACE(y, x) AT(rhs, (y) * rhs_pitch + (x))
#define LOAD_RHS(width, y, x) LOAD_OPERAND(ALIGNED_RHS, width, RHS_PLACE(y, x))
#define LOAD_RHS_ALONG_K(y, x) LOAD_K0_WHOLE(ALIGNED_RHS, RHS_PLACE(y, x))
#endif
