/* Vectors of any width from 1 to 16, and the one place that spells their loads and stores.
 * Build   -DPOINTER_LOADS: 1 reads through a vector pointer, 0 with vloadn as ACL does.
 *         -DMESA: for Mesa's Mali compiler, which needs the spellings of mesa.h. */
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define INLINE static inline __attribute__((always_inline))

/* Arrays stay in registers only if every index is a constant, so tile loops are unrolled. */
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

#define char1 char
#define uchar1 uchar
#define ushort1 ushort
#define int1 int
#define uint1 uint
#define long1 long
#define half1 half
#define float1 float
#define VECTOR(type, width) PASTE(type, width)
#define CONVERT(type, width, value) PASTE(convert_, VECTOR(type, width))(value)

/* A row of a register tile: `v` for vector arithmetic, `s` for its lanes. */
#define ROW(type, width) union { VECTOR(type, width) v; type s[width]; }

#if POINTER_LOADS
#define UNALIGNED(type, width) struct __attribute__((packed)) { VECTOR(type, width) v; }
#define LOAD_EVEN(type, width, from) (((global const UNALIGNED(type, width) *)(from))->v)
#define LOAD_KEPT(type, width, from) (((global const volatile UNALIGNED(type, width) *)(from))->v)
#define STORE_EVEN(type, width, value, to) (((global UNALIGNED(type, width) *)(to))->v = (value))
#else
#define LOAD_EVEN(type, width, from) vload##width(0, from)
#define STORE_EVEN(type, width, value, to) vstore##width(value, 0, to)
#endif

/* OpenCL has no vector of one lane, and a vector of three takes the room of four. */
#define LOAD_1(type, width, from) (*(from))
#define LOAD_3(type, width, from) vload3(0, from)
#define STORE_1(type, width, value, to) (*(to) = (value))
#define STORE_3(type, width, value, to) vstore3(value, 0, to)
#define LOAD_2 LOAD_EVEN
#define LOAD_4 LOAD_EVEN
#define LOAD_8 LOAD_EVEN
#define LOAD_16 LOAD_EVEN
#define STORE_2 STORE_EVEN
#define STORE_4 STORE_EVEN
#define STORE_8 STORE_EVEN
#define STORE_16 STORE_EVEN
#define LOAD_AS(type, width, from) PASTE(LOAD_, width)(type, width, from)
#define STORE_AS(type, width, value, to) PASTE(STORE_, width)(type, width, value, to)

/* The operands' addresses and loads. `index` is a sum, whose terms join the pointer one by one.
 * `aligned` is 1 where the address is known to be a multiple of the vector's size. */
#define AT(base, index) (base + index)
#define LOAD_OPERAND(aligned, width, from) LOAD(width, from)
#define STORE_RESULT(value, to) STORE(N0, value, to)

#include "mesa.h"
