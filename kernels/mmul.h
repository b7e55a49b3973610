/* Arm's cooperative matrix multiply. Sixteen lanes, consecutive in dimension 0, hold a 4 x 4 tile
 * each of a, b and the sums: lane 4r + c gets the sum over t of a(4r + t) * b(4t + c).
 * Fill from_a and from_b, call MMUL_SHARE, and MMUL(i, j, sum) adds from_a[i] times from_b[j].
 * A Lane is one float or half, or four bytes.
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

INLINE SUM mmul_stand_in(local const Lane *a, local const Lane *b, int item, SUM sum) {
    EACH(t, 4)
        sum = ADD_LANE_PRODUCT(sum, a[item / 4 * 4 + t], b[item / 16 * 16 + 4 * t + item % 4]);
    return sum;
}
#define MMUL(i, j, sum) mmul_stand_in(all_a[i], all_b[j], item, sum)
#else
#define MMUL_OPERANDS(a_count, b_count) Lane from_a[a_count], from_b[b_count];
#define MMUL_SHARE(a_count, b_count)
#define MMUL(i, j, sum) (SUM)arm_matrix_multiply(from_a[i], from_b[j], (MMUL_SUM)(sum))
#endif

#define MMUL_TILE(sums) EACH(i, M0) EACH(j, N0) sums[i].s[j] = MMUL(i, j, sums[i].s[j]);
