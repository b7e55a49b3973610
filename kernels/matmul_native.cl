/* dst = act(lhs * rhs + bias), each operand read in place, transposed or not.
 * Build   -DM0 (at most m) -DN0 (at most n) -DK0, and the headers' options.
 * Layout  tile_loads.h; rhs may be an image of rhs_buffer.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial blocks are the first; K's tail takes single steps, through the buffer. */
#include "multiply.h"
#include "tile_loads.h"

#define LOAD_RHS_BUFFER(width, y, x) \
    LOAD_OPERAND(ALIGNED_RHS, width, AT(rhs_buffer, (y) * rhs_pitch + (x)))

#if ADJ_RHS
#define LOAD_RHS_STEP(width, y, x) LOAD_RHS_ALONG_K(y, x)
#else
#define LOAD_RHS_STEP LOAD_RHS
#endif

#if !ADJ_RHS
#define MULTIPLY_TILES(depth) EACH(q, depth) EACH(i, M0) add_scaled_row(&sums[i], A(i, q), b[q].v);
#elif HALVES_IN_PAIRS
#define COLUMN(j) b[j].v
#define MULTIPLY_TILES(depth) ADD_DOT_PRODUCTS(depth, COLUMN)
#else
#define MULTIPLY_TILES(depth)              \
    EACH(i, M0) EACH(j, N0) EACH(q, depth) \
        sums[i].s[j] = add_product(sums[i].s[j], A(i, q), B(j, q));
#endif

kernel void mat_mul_native(OPERAND_PARAMS, EPILOGUE_PARAMS, global const T *rhs_buffer) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_first(x, N0, n);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0) {
        LOAD_LHS_TILE(K0, p)
        LOAD_RHS_TILE(K0, p, LOAD_RHS_STEP)
        MULTIPLY_TILES(K0)
    }
    if (!ALIGNED_K) for (; p < k; ++p) {
        LOAD_LHS_TILE(1, p)
        LOAD_RHS_TILE(1, p, LOAD_RHS_BUFFER)
        MULTIPLY_TILES(1)
    }
    FINISH_TILE(sums, z, rows, cols)
}
