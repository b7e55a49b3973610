/* Moving one block of a matrix into its packed place. T is any type of the element's size. */
#include "vector.h"
#include "packed.h"

/* `width` elements of a row, of which `available` exist; the others are zero. */
#define LOAD_PADDED(row, width, from, available)                 \
    if ((available) >= width) {                                  \
        row.v = LOAD_AS(T, width, from);                         \
    } else {                                                     \
        EACH(j, width) row.s[j] = j < (available) ? (from)[j] : 0; \
    }

/* Write a block of `height` rows of `width`; PLACE(strip, vector) is the place of each vector. */
#define STORE_ROWS(block, height, width, to, PLACE, strip) \
    EACH(i, height) STORE_AS(T, width, block[i].v, to + PLACE(strip, i));

#define STORE_COLUMNS(block, height, width, to, PLACE, strip) \
    EACH(j, width) {                                          \
        ROW(T, height) column;                                \
        EACH(i, height) column.s[i] = block[i].s[j];          \
        STORE_AS(T, height, column.v, to + PLACE(strip, j));  \
    }
