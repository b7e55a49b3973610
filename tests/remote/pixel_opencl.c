/* Stands for a Pixel's library: it exports two functions, and its device poses as a Mali. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CL_DEVICE_TYPE 0x1000
#define GPU 4
#define CL_DEVICE_NAME 0x102B
#define NAME "Mali-G710 r0p0"

static void *real;

static int32_t device_info(void *device, uint32_t what, size_t room, void *to, size_t *given) {
    int32_t (*ask)(void *, uint32_t, size_t, void *, size_t *) = dlsym(real, "clGetDeviceInfo");
    if (what == CL_DEVICE_NAME) memcpy(to, NAME, *given = sizeof NAME);
    else if (what == CL_DEVICE_TYPE) memcpy(to, &(uint64_t){GPU}, *given = sizeof(uint64_t));
    else return ask(device, what, room, to, given);
    return 0;
}

void enableOpenCL(void) {
    puts("arm_release_ver: a banner, as drivers print");
    real = dlopen("libOpenCL.so.1", RTLD_NOW);
}

void *loadOpenCLPointer(const char *name) {
    if (!real) return NULL;
    return strcmp(name, "clGetDeviceInfo") ? dlsym(real, name) : (void *)device_info;
}
