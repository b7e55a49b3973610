/* Carry out one request. */
#ifndef ANSWER_H
#define ANSWER_H

#include "wire.h"

/* Appends the whole reply to `replies`. Any bytes at all are a safe request. */
void answer(uint32_t opcode, const uint8_t *bytes, size_t size, Writer *replies);

#endif
