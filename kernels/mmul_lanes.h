/* The sixteen lanes, consecutive in dimension 0, that share one of Arm's matrix multiplies.
 * Fill from_a and from_b, arrays of Lane, and call MMUL_SHARE before the builtin.
 * Build   -DEMULATE_MMUL for the stand-in, which passes operands through local memory and needs
 *         -DGROUP_ITEMS and a local x that is a multiple of 16. */

/* Lanes outside the grid still feed their neighbours, so they run on with clamped addresses. */
#define MMUL_PLACE                                                                     \
    const int lane_row = get_global_id(0) % 16 / 4, lane_col = get_global_id(0) % 4;   \
    const int own_x = get_global_id(0) / 16 * 4 + lane_col;                            \
    const int own_y = get_global_id(1) * 4 + lane_row;                                 \
    const bool outside = OUTSIDE_GRID(own_x, own_y, (int)get_global_id(2));            \
    const int x = min(own_x, (n - 1) / N0), y = min(own_y, (m - 1) / M0);              \
    const int z = min((int)get_global_id(2), batches - 1);

#if EMULATE_MMUL
#define MMUL_OPERANDS(a_count, b_count)                                                \
    Lane from_a[a_count], from_b[b_count];                                             \
    local Lane all_a[a_count][GROUP_ITEMS], all_b[b_count][GROUP_ITEMS];               \
    const int item = get_local_id(0) + get_local_size(0) *                             \
                     (get_local_id(1) + get_local_size(1) * get_local_id(2));

#define MMUL_SHARE(a_count, b_count)               \
    barrier(CLK_LOCAL_MEM_FENCE);                  \
    EACH(i, a_count) all_a[i][item] = from_a[i];   \
    EACH(j, b_count) all_b[j][item] = from_b[j];   \
    barrier(CLK_LOCAL_MEM_FENCE);
#else
#define MMUL_OPERANDS(a_count, b_count) Lane from_a[a_count], from_b[b_count];
#define MMUL_SHARE(a_count, b_count)
#endif
