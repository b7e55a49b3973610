/* Launch kernels, and time them by the device's own timer. */
#ifndef LAUNCHES_H
#define LAUNCHES_H

#include "wire.h"

/* calls, launches -> the nanoseconds of every launch of every call.
 * A launch is a program, a kernel's name, the global and the local size, a count of arguments, and
 * for each of those its kind and what that kind needs. A local size of zeros is left to the driver.
 */
Command launch_kernels;

#endif
