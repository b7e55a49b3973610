/* The arguments of every multiply kernel, and where they say that rows are.
 * Layout  lhs (batches, m, k) and dst (batches, m, n) are row-major; rhs, packed or not, is
 *         (rhs_batches, rhs_rows, rhs_pitch).
 * Build   -DLHS_3D -DDST_3D: that side has padded planes. -DSHARED_RHS: batches reuse rhs.
 *         Optional: -DALIGNED_K and -DALIGNED_N say that k or n is whole blocks, and
 *         -DALIGNED_LHS and -DALIGNED_RHS that every vector of that operand is aligned. */
#include "image.h"
#include "planes.h"

#ifndef ALIGNED_K
#define ALIGNED_K 0
#endif

#define OPERAND_PARAMS                                                                   \
    global const T *restrict lhs, RHS_PARAM, global DST_T *restrict dst, int m, int n,   \
    int k, int batches, int rhs_batches, int rhs_rows, int rhs_pitch, int lhs_height,    \
    int lhs_pad, int dst_height, int dst_pad

#define LHS_ROW(z, row) (STORED_ROW(LHS_3D, (z) * m + (row), lhs_height, lhs_pad) * k)
#define DST_ROW(z, row) (STORED_ROW(DST_3D, (z) * m + (row), dst_height, dst_pad) * n)
#define LOAD_LHS(width, index) LOAD_OPERAND(ALIGNED_LHS, width, AT(lhs, index))
#define RHS_BATCH(z) (SHARED_RHS ? (z) % rhs_batches : (z))
#define RHS_ROW(z, row) (RHS_BATCH(z) * rhs_rows + (row))
