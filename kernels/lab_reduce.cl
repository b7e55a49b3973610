/* dst = the epilogue of the sum of the planes of `partials`, always added in the same order.
 * Build   the options of lab_output.h.
 * Launch  at least (m * ceil(n / N0), batches). */
#include "lab_output.h"

#define PLANES_AT_ONCE 8

kernel void lab_reduce(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS) {
    const int vectors = PARTIAL_PITCH / N0, z = get_global_id(1);
    const int row = (int)get_global_id(0) / vectors, col = (int)get_global_id(0) % vectors * N0;
    if (row >= m || z >= batches) return;
    partials += PARTIAL_AT(0, z, row, col);
    const int plane = batches * m * vectors;

    Floats sums = 0;
    for (int first = 0; first < splits; first += PLANES_AT_ONCE) {
        /* Loading before adding keeps the loads in flight together. */
        Floats parts[PLANES_AT_ONCE];
        EACH(i, PLANES_AT_ONCE) parts[i] = first + i < splits ? partials[(first + i) * plane] : 0;
        EACH(i, PLANES_AT_ONCE) sums += parts[i];
    }
    FINISH_CELLS(sums, z, row, col, false)
}
