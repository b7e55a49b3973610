/* Pack src (batches, k, n) into lab_panels' panels. One work-item moves ROWS rows of every panel.
 * Build   -DT (any type of the element's size) -DN0 -DVECTORS -DROWS.
 * Launch  at least (ceil(k / ROWS), 1, batches).
 * Edges   cells past n are zero. */
#include "vector.h"

#define PANEL (N0 * VECTORS)

kernel void lab_pack(global const T *restrict src, global T *restrict dst, int n, int k,
                     int batches) {
    const int first = get_global_id(0) * ROWS, z = get_global_id(2);
    if (first >= k || z >= batches) return;
    const int panels = (n + PANEL - 1) / PANEL, end = min(k, first + ROWS);

    for (int panel = 0; panel < panels; ++panel) {
        const int available = n - panel * PANEL;
        for (int p = first; p < end; ++p) {
            global const T *from = src + (z * k + p) * n + panel * PANEL;
            global T *to = dst + ((z * panels + panel) * k + p) * PANEL;
            if (available >= PANEL) {
                EACH(j, VECTORS) STORE_AS(T, N0, LOAD_AS(T, N0, from + j * N0), to + j * N0);
            } else {
                EACH(j, VECTORS) STORE_AS(T, N0, (VECTOR(T, N0))0, to + j * N0);
                for (int j = 0; j < available; ++j) to[j] = from[j];
            }
        }
    }
}
