// Runs layers in Arm Compute Library for the lab. Each request has a `command`:
//   open   Take a device, and make ACL assume a target. The reply is ACL's build information.
//   clear  Forget every side.
//   add    Configure a layer as one more side, with any files; run it, and save its result.
//          The reply has a line for each tuner id, and one for each launch.
//   time   Run the sides in turn. The reply has a line for each run: its side, and then the
//          microseconds of its launches.
// A reply starts with a line that says `ok`, `refused` or `error`.
#include <signal.h>
#include <sys/prctl.h>

#include "arm_compute/core/Version.h"
#include "arm_compute/runtime/CL/CLGEMMHeuristicsHandle.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTuner.h"
#include "launch_log.h"
#include "layer.h"

namespace {

struct Device {
    cl::Device handle;
    cl::Context context;
    cl::CommandQueue queue;
    acl::GPUTarget target;
};
// Never destroyed: at exit, a driver may have gone before its objects.
Device &device = *new Device;
LaunchLog &recorder = *new LaunchLog;

// A layer with its own MLGO file and tuner file. ACL has one scheduler, and sides take turns at it.
struct Side {
    acl::CLGEMMHeuristicsHandle heuristics;
    acl::CLTuner tuner{false};
    std::unique_ptr<Layer> layer;

    void take_scheduler(acl::ICLTuner *with_tuner) {
        auto &scheduler = acl::CLScheduler::get();
        scheduler.init(device.context, device.queue, device.handle, with_tuner, &heuristics);
        scheduler.set_target(device.target);
    }

    std::vector<Launch> run(acl::ICLTuner *with_tuner) {
        take_scheduler(with_tuner);
        recorder.launches.clear();
        layer->run();
        device.queue.finish();
        return recorder.launches;
    }
};
auto &sides = *new std::vector<std::unique_ptr<Side>>;

cl::Device find_device(const Request &request) {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    for (const auto &platform : platforms) {
        const std::string version = platform.getInfo<CL_PLATFORM_VERSION>().c_str();
        if (version != request.text("platform")) continue;
        std::vector<cl::Device> devices;
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
        for (const auto &one : devices)
            if (one.getInfo<CL_DEVICE_NAME>().c_str() == request.text("device")) return one;
    }
    throw std::runtime_error("it does not find the device " + request.text("device"));
}

// The values of the enumeration differ between releases, so they are searched by name.
acl::GPUTarget find_target(const std::string &name) {
    for (int code = 0x100; code < 0x1000; ++code)
        if (acl::string_from_target(acl::GPUTarget(code)) == name) return acl::GPUTarget(code);
    throw std::runtime_error("this release has no target " + name);
}

// ACL refuses to build for a device without non-uniform work-groups. The launch log stands in.
void claim_non_uniform_groups() {
    constexpr cl_device_info non_uniform_work_group_support = 0x1065;
    auto &get_info = acl::CLSymbols::get().clGetDeviceInfo_ptr;
    get_info = [real = get_info](cl_device_id handle, cl_device_info name, size_t size, void *value,
                                 size_t *returned) {
        const cl_int status = real(handle, name, size, value, returned);
        if (name == non_uniform_work_group_support && value)
            *static_cast<cl_bool *>(value) = CL_TRUE;
        return status;
    };
}

std::string open_device(const Request &request) {
    if (!acl::opencl_is_available()) throw std::runtime_error("it cannot load OpenCL");
    if (!request.number("non_uniform_groups")) claim_non_uniform_groups();
    device.handle = find_device(request);
    device.context = cl::Context(device.handle);
    device.queue = cl::CommandQueue(device.context, device.handle, CL_QUEUE_PROFILING_ENABLE);
    acl::CLScheduler::get().default_init_with_context(device.handle, device.context);
    recorder.start(request.number("non_uniform_groups"));
    return acl::build_information();
}

// ACL's public headers hide a kernel's id, but a tuner lists the id of each kernel that it tunes.
// Tuning changes the kernels' local sizes, so it gets a copy of the layer.
acl::CLTuner pretend_to_tune(Side &side, const Request &request) {
    acl::CLTuner tuner(true);
    tuner.set_tuner_mode(acl::CLTunerMode::RAPID);
    recorder.only_pretend = true;
    side.take_scheduler(nullptr);
    side.layer = std::make_unique<Layer>(request);
    side.run(&tuner);
    side.layer.reset();
    recorder.only_pretend = false;
    return tuner;
}

std::string sizes(const size_t *axes) {
    return std::to_string(axes[0]) + "x" + std::to_string(axes[1]) + "x" + std::to_string(axes[2]);
}

std::string add_side(const Request &request) {
    auto side = std::make_unique<Side>();
    if (request.has("mlgo") && !side->heuristics.reload_from_file(request.text("mlgo")))
        throw std::runtime_error("it cannot parse the MLGO file");
    if (request.has("tuner")) side->tuner.load_from_file(request.text("tuner"));

    std::ostringstream answer;
    const acl::CLTuner tuned = pretend_to_tune(*side, request);
    for (const auto &row : tuned.tuning_params_table())
        answer << "id\t" << row.first << '\t' << side->tuner.tuning_params_table().count(row.first)
               << '\n';
    if (request.has("saved_tuner")) {
        acl::CLTuner both = side->tuner;
        for (const auto &row : tuned.tuning_params_table())
            both.add_tuning_params(row.first, row.second);
        both.set_tune_new_kernels(true);  // or it saves nothing
        both.save_to_file(request.text("saved_tuner"));
    }

    side->take_scheduler(nullptr);
    side->layer = std::make_unique<Layer>(request);
    const auto untuned = side->run(nullptr);
    side->layer->spoil_result();
    const auto launches = side->run(&side->tuner);
    side->layer->save_result();
    for (size_t i = 0; i < launches.size(); ++i)
        answer << "launch\t" << launches[i].kernel << '\t' << sizes(launches[i].global) << '\t'
               << sizes(launches[i].local) << '\t' << sizes(untuned.at(i).local) << '\n';
    sides.push_back(std::move(side));
    return answer.str();
}

std::string time_sides(const Request &request) {
    std::ostringstream answer;
    for (int round = 0; round < request.number("rounds"); ++round)
        for (size_t turn = 0; turn < sides.size(); ++turn) {
            // Every other round goes backwards, so that no side always follows another.
            const size_t index = round % 2 ? sides.size() - 1 - turn : turn;
            answer << index;
            for (const auto &launch : sides[index]->run(&sides[index]->tuner))
                answer << '\t' << launch.microseconds();
            answer << '\n';
        }
    return answer.str();
}

std::string carry_out(const Request &request) {
    const std::string &command = request.text("command");
    if (request.has("target")) device.target = find_target(request.text("target"));
    if (command == "open") return open_device(request);
    if (command == "add") return add_side(request);
    if (command == "time") return time_sides(request);
    sides.clear();
    return "";
}

}  // namespace

int main() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (std::string message; receive(message);) {
        try {
            reply("ok\n" + carry_out(Request(message)));
        } catch (const Refused &refusal) {
            reply(std::string("refused\n") + refusal.what());
        } catch (const cl::Error &error) {
            reply(std::string("error\n") + error.what() + " gave " + std::to_string(error.err()));
        } catch (const std::exception &error) {
            reply(std::string("error\n") + error.what());
        }
        recorder.only_pretend = false;
    }
    _exit(0);
}
