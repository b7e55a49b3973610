/* The process that holds the driver: it answers the requests on its standard input. */
#ifndef SERVE_H
#define SERVE_H

#include <stdatomic.h>

#include "wire.h"

/* Returns when the input ends. `begun` counts each start and each end of a request, so it is odd
 * while one is being carried out. */
void serve(int replies, atomic_uint *begun);

bool write_all(int file, const void *bytes, size_t size);

#endif
