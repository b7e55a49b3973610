/* Lay out the operands of ONNX Runtime's MatMulNBits for lab_q4. A work-item moves one block.
 * Build   the options of lab_q4_layout.h.
 * Launch  at least (panels * PANEL, blocks, batches).
 * Edges   columns past n are zero. */
#include "lab_q4_layout.h"

kernel void lab_q4_pack(global const uint *words, global const float *scales,
                        global const ZERO *zeros, global uint *packed_words,
                        global float *packed_scales, global ZERO *packed_zeros, int n, int blocks,
                        int batches) {
    const int col = get_global_id(0), block = get_global_id(1), z = get_global_id(2);
    const int panels = (n + PANEL - 1) / PANEL;
    if (col >= panels * PANEL || block >= blocks || z >= batches) return;
    const int row = z * n + min(col, n - 1), from = row * blocks + block;
    const int to = (z * panels + col / PANEL) * blocks + block, lane = col % PANEL;

    for (int w = 0; w < BLOCK_WORDS; ++w)
        packed_words[(to * BLOCK_WORDS + w) * PANEL + lane] = words[from * BLOCK_WORDS + w];
    packed_scales[to * PANEL + lane] = col < n ? scales[from] : 0;
#if FLOAT_ZEROS
    packed_zeros[to * PANEL + lane] = zeros[from];
#else
    const uchar pair = zeros[row * ((blocks + 1) / 2) + block / 2];
    packed_zeros[to * PANEL + lane] = pair >> block % 2 * 4 & 15;
#endif
}
