/* List the devices, describe them, and open one. */
#ifndef DEVICES_H
#define DEVICES_H

#include "opencl.h"

/* All are NULL until a device is opened. */
extern Handle device, context, queue;

Command list_devices; /* library or "" -> the number of devices */
Command query_device; /* device, whether its platform is meant, parameter -> the driver's bytes */
Command open_device;  /* device */

#endif
