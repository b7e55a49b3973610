/* Where lab_q4_pack puts 4-bit weights, so that a work-group reads its columns in order.
 * Layout  A panel is PANEL columns, and a block is 32 steps of K. The words are (batches, panels,
 *         blocks, 4, PANEL): each has 8 steps of one column, the first in its lowest bits. The
 *         scales and the zero points are (batches, panels, blocks, PANEL).
 * Build   -DPANEL; -DFLOAT_ZEROS: a zero point is a float, and not a byte. */
#define BLOCK 32
#define WORD_STEPS 8
#define BLOCK_WORDS (BLOCK / WORD_STEPS)

#if FLOAT_ZEROS
#define ZERO float
#else
#define ZERO uchar
#endif
