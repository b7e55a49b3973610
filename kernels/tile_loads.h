/* Register tiles of operands that are read in place, `depth` steps of K from step p.
 * A(i, q) and B(j, q) are step q of row i and of column j, however the operand is stored.
 * Build   -DADJ_LHS: lhs is stored (k, m). -DADJ_RHS: rhs is stored (n, k). */
#if ADJ_LHS
#define LOAD_LHS_TILE(depth, p)  \
    ROW(OPERAND, M0) a[depth];   \
    EACH(q, depth) a[q].v = LOAD_LHS(M0, (z * k + (p) + q) * m + rows.start);
#define A(i, q) a[q].s[i]
#else
#define LOAD_LHS_TILE(depth, p)  \
    ROW(OPERAND, depth) a[M0];   \
    EACH(i, M0) a[i].v = LOAD_LHS(depth, LHS_ROW(z, rows.start + i) + (p));
#define A(i, q) a[i].s[q]
#endif

/* READ(width, y, x) is LOAD_RHS or its like. A packed, transposed block is held as ADJ_RHS's. */
#if ADJ_RHS || RHS_TRANSPOSE
#define LOAD_RHS_TILE(depth, p, READ) \
    ROW(OPERAND, depth) b[N0];        \
    EACH(j, N0) b[j].v = READ(depth, RHS_ROW(z, cols.start + j), p);
#define B(j, q) b[j].s[q]
#else
#define LOAD_RHS_TILE(depth, p, READ) \
    ROW(OPERAND, N0) b[depth];        \
    EACH(q, depth) b[q].v = READ(N0, RHS_ROW(z, (p) + q), cols.start);
#define B(j, q) b[q].s[j]
#endif
