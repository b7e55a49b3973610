/* The types of the tables in self_test_cases.c, which has a case for each product. */
#ifndef SELF_TEST_H
#define SELF_TEST_H

#include "mgl_plan.h"

/* One cell of the result, and the bounds on it that NumPy's answer gives. */
typedef struct {
    size_t number;
    double low, high;
} Cell;

typedef struct {
    uint32_t palettes[MGL_RESULT][64]; /* the bits of the values that each operand is made of */
    MglQuantization quantization;
    size_t cell_count;
    const Cell *cells;
} Case;

extern const Case cases[];

#endif
