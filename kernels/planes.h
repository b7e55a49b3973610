/* 3-D reinterpretation: rows lie in planes of `height`, each followed by `pad` unused rows.
 * `row` counts through all batches, which are whole planes. A block may straddle planes. */
#define STORED_ROW(padded, row, height, pad) ((padded) ? (row) + (row) / (height) * (pad) : (row))
