/* dst = act(alpha * sums + beta * bias), and the types that a float product passes through.
 * Layout  bias is one row (-DBIAS=1) or has dst's shape (2); its rows are padded to whole blocks.
 * Build   -DSCALE_SUMS -DSCALE_BIAS -DACTIVATION, and -DFLOAT_STAGES: how far f16 stays in float.
 *         0 nowhere, 1 the sums, 2 alpha and bias too, 3 the activation too. */
#include "real.h"
#include "operands.h"
#include "tile.h"
#include "activation.h"

#if FLOAT_STAGES >= 1
#define SUM float
#else
#define SUM REAL
#endif
#if FLOAT_STAGES >= 2
#define SCALED float
#else
#define SCALED REAL
#endif
#if FLOAT_STAGES == 3
#define ACTIVATED float
#define FACTOR REAL /* ACL's mixed precision rounds alpha and beta * bias to half */
#else
#define ACTIVATED REAL
#define FACTOR SCALED
#endif

typedef ROW(SUM, N0) Sums;
typedef ROW(REAL, N0) RowN;

#define EPILOGUE_PARAMS global const T *bias, float alpha, float beta, float act_a, float act_b

INLINE VECTOR(REAL, N0) finish_row(VECTOR(SUM, N0) sums, EPILOGUE_PARAMS) {
    VECTOR(SCALED, N0) scaled = CONVERT(SCALED, N0, sums);
    if (SCALE_SUMS) scaled *= (SCALED)(FACTOR)alpha;
    if (BIAS) {
        VECTOR(FACTOR, N0) addend = CONVERT(FACTOR, N0, LOAD(N0, bias));
        if (SCALE_BIAS) addend *= (FACTOR)beta;
        scaled += CONVERT(SCALED, N0, addend);
    }
    typedef VECTOR(ACTIVATED, N0) V;
    const V x = CONVERT(ACTIVATED, N0, scaled);
    return CONVERT(REAL, N0, ACTIVATION(V, x, (V)(ACTIVATED)act_a, (V)(ACTIVATED)act_b));
}

#define BIAS_ROW(z, row) (BIAS == 2 ? ((z) * m + min(row, m - 1)) * ((n + N0 - 1) / N0 * N0) : 0)

#define FINISH_TILE(sums, z, rows, cols)                                                  \
    RowN finished[M0];                                                                    \
    EACH(i, M0) finished[i].v = finish_row(                                               \
        sums[i].v, bias + BIAS_ROW(z, rows.start + i) + cols.start, alpha, beta, act_a, act_b); \
    STORE_TILE(finished, z, rows, cols)
