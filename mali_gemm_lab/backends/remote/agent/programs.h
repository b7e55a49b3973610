/* Build programs, and keep their kernels. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include "opencl.h"

/* program, options, whether the bytes are a binary, the bytes -> the binary, if they were source.
 * It replaces whatever program had that number. The message of a failure is the compiler's log. */
Command build_program;
Command query_kernel; /* program, name -> its largest work-group, and its bytes of private memory */

/* Reads a program and a name from a request. It sets `status` only if it fails. */
Handle kernel_named(Reader *request, int32_t *status);

#endif
