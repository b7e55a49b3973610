/* Places in the operands that move along K: `lhs_at` for the first of a block's rows, and `rhs_at`,
 * which for an image is a column of the row `rhs_y`. A load names a distance past its cursor that
 * is the same at every step.
 * On a GPU they are 32-bit byte offsets, and the rows' strides are arguments, as in ACL: a GPU's
 * compiler orders a loop's loads by how their addresses are formed, and that decides its speed. */
#include "epilogue.h"

#define STRIDE_PARAMS uint lhs_stride, uint rhs_stride, uint dst_stride

#if POINTER_LOADS || MESA
typedef int Cursor;
#define CURSOR(elements) (elements)
#define LHS_STRIDE k
#define RHS_STRIDE rhs_pitch
#define PAST(base, cursor, distance) AT(base, cursor + (distance))
#else
typedef uint Cursor;
#define CURSOR(elements) ((uint)(elements) * (uint)sizeof(T))
#define LHS_STRIDE lhs_stride
#define RHS_STRIDE rhs_stride
#define PAST(base, cursor, distance) \
    ((global const T *)((global const char *)(base) + (cursor) + (distance)))
#if !DST_3D
/* The column is worked out again from the work-item's own index, which so stays in registers. */
#ifndef OWN_COLUMN
#define OWN_COLUMN (get_global_id(0) * N0)
#endif
#undef DST_AT
#define DST_AT(z, first, i, col)                                                    \
    ((global T *)((global char *)dst + OWN_COLUMN * sizeof(T) + (first) * dst_stride + \
                  (z) * (m * dst_stride) + (i) * dst_stride))
#endif
#endif

#define LHS_LINE(z, row) STORED_ROW(LHS_3D, (z) * m + (row), lhs_height, lhs_pad)
#define START_LHS(z, first) Cursor lhs_at = LHS_LINE(z, first) * LHS_STRIDE;
/* Row i of the block whose first row is `first`. */
#define LINES_APART(z, first, i) (LHS_3D ? LHS_LINE(z, (first) + (i)) - LHS_LINE(z, first) : (i))
#define LOAD_LHS_ROW(width, z, first, i) \
    LOAD_OPERAND(ALIGNED_LHS, width, PAST(lhs, lhs_at, LINES_APART(z, first, i) * LHS_STRIDE))

/* RHS_STEPS(elements) is a distance along a row of rhs. */
#if RHS_IMAGE
#define START_RHS(y, x) const int rhs_y = (y); int rhs_at = (x);
#define RHS_STEPS(elements) (elements)
#define LOAD_RHS_PAST(width, distance) LOAD_RHS(width, rhs_y, rhs_at + (distance))
#define LOAD_COLUMN_PAST(distance) LOAD_RHS_PAST(K0, distance)
#else
#define START_RHS(y, x) Cursor rhs_at = (y) * RHS_STRIDE + CURSOR(x);
#define RHS_STEPS(elements) CURSOR(elements)
#define LOAD_RHS_PAST(width, distance) LOAD_OPERAND(ALIGNED_RHS, width, PAST(rhs, rhs_at, distance))
#define LOAD_COLUMN_PAST(distance) LOAD_K0_WHOLE(ALIGNED_RHS, PAST(rhs, rhs_at, distance))
#endif
