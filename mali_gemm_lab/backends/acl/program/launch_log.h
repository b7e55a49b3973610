// Records every kernel that ACL launches: its name, its work sizes and its time.
#pragma once

#include <string>
#include <vector>

#include "arm_compute/core/CL/OpenCL.h"

struct Launch {
    std::string kernel;
    size_t global[3], local[3];
    cl::Event event;

    double microseconds() const {
        const auto start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
        return (event.getProfilingInfo<CL_PROFILING_COMMAND_END>() - start) / 1e3;
    }
};

struct LaunchLog {
    std::vector<Launch> launches;
    bool only_pretend = false;  // run one work-item of each launch, and record nothing

    // ACL calls OpenCL through a table of functions, so one entry can be wrapped.
    void start(bool has_non_uniform_groups) {
        auto &enqueue = arm_compute::CLSymbols::get().clEnqueueNDRangeKernel_ptr;
        enqueue = [=, real = enqueue](cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                      const size_t *offset, const size_t *global,
                                      const size_t *local, cl_uint waits, const cl_event *wait_for,
                                      cl_event *event) {
            static const size_t one[3] = {1, 1, 1};
            if (only_pretend)
                return real(queue, kernel, axes, offset, one, nullptr, waits, wait_for, event);
            // ACL assumes such groups. Where the device lacks them, its driver picks the size.
            for (cl_uint axis = 0; local && axis < axes; ++axis)
                if (!has_non_uniform_groups && global[axis] % local[axis]) local = nullptr;
            Launch launch{cl::Kernel(kernel, true).getInfo<CL_KERNEL_FUNCTION_NAME>().c_str()};
            for (cl_uint axis = 0; axis < 3; ++axis) {
                launch.global[axis] = axis < axes ? global[axis] : 1;
                launch.local[axis] = !local ? 0 : axis < axes ? local[axis] : 1;
            }
            const cl_int status =
                real(queue, kernel, axes, offset, global, local, waits, wait_for, &launch.event());
            if (status == CL_SUCCESS) launches.push_back(launch);
            return status;
        };
    }
};
