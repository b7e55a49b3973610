#include "opencl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

OpenCL cl;

static const char *const NAMES[] = {
    "libOpenCL.so.1", "libOpenCL.so", "libGLES_mali.so",
    "libmali.so",     "libmali.so.1", "libOpenCL-pixel.so",
};
#if UINTPTR_MAX > 0xFFFFFFFF
#define LIB "lib64"
#else
#define LIB "lib"
#endif
static const char *const FOLDERS[] = {
    "",
    "/vendor/" LIB "/",
    "/vendor/" LIB "/egl/",
    "/system/vendor/" LIB "/",
};

/* ISO C has no cast from an object's address to a function's. */
static bool assign(void *function, void *address) {
    memcpy(function, &address, sizeof address);
    return address;
}

/* A Pixel's library must be switched on, and then hands its functions out by name. */
static const char *missing_function(void *library) {
    void (*enable)(void);
    void *(*load)(const char *);
    if (assign(&enable, dlsym(library, "enableOpenCL"))) enable();
    assign(&load, dlsym(library, "loadOpenCLPointer"));
#define LOAD(result, name, ...)                                                                    \
    if (!assign(&cl.name, load ? load("cl" #name) : dlsym(library, "cl" #name))) return "c"        \
                                                                                        "l" #name;
    OPENCL_FUNCTIONS(LOAD)
    return NULL;
}

static bool try_library(const char *path, bool is_a_guess, Writer *faults) {
    char fault[1024];
    uint32_t platforms = 0;
    const char *missing;
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        const char *error = dlerror();
        /* Most guesses are simply not there. A library that they need may be what is missing. */
        const bool absent = strstr(error, "No such file") || strstr(error, "not found");
        if (is_a_guess && absent && strstr(error, path) && !strstr(error, "needed by"))
            return false;
        snprintf(fault, sizeof fault, "%s; ", error);
    } else if ((missing = missing_function(library))) {
        snprintf(fault, sizeof fault, "%s has no %s; ", path, missing);
    } else if (cl.GetPlatformIDs(0, NULL, &platforms) != OK || !platforms) {
        snprintf(fault, sizeof fault, "%s offers no platform; ", path);
    } else {
        return true;
    }
    write_text(faults, fault);
    return false;
}

bool load_opencl(const char *chosen_library, Writer *faults) {
    if (*chosen_library) return try_library(chosen_library, false, faults);
    for (size_t folder = 0; folder < COUNT(FOLDERS); ++folder) {
        for (size_t name = 0; name < COUNT(NAMES); ++name) {
            char path[128];
            snprintf(path, sizeof path, "%s%s", FOLDERS[folder], NAMES[name]);
            if (try_library(path, true, faults)) return true;
        }
    }
    return false;
}
