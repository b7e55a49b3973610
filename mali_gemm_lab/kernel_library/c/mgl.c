/* Carries out the plans of mgl_products.c. */
#include <stdlib.h>
#include <string.h>

#include "mgl_plan.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const cl_int failure = (call);                                                             \
        if (failure != CL_SUCCESS) return failure;                                                 \
    } while (0)

struct MglLibrary {
    cl_command_queue queue;
    cl_context context;
    cl_device_id device;
    char *log;
    cl_program programs[];
};

typedef struct {
    cl_mem buffer, image;
} Memory;

typedef struct {
    cl_kernel kernel;
    cl_event event;
} Step;

struct MglGemm {
    MglLibrary *library;
    const MglProduct *product;
    MglQuantization quantization;
    Memory *memory;
    Step *steps;
    bool is_prepared, is_bound;
};

static bool same_text(const char *wanted, const char *left_out, const char *held) {
    return !strcmp(wanted && *wanted ? wanted : left_out, held);
}

const MglProduct *mgl_find(const MglShape *wanted) {
    const int batch = wanted->batch ? wanted->batch : 1;
    for (size_t i = 0; i < mgl_product_count; ++i) {
        const MglShape *held = &mgl_products[i].shape;
        if (held->m == wanted->m && held->n == wanted->n && held->k == wanted->k &&
            held->batch == batch && same_text(wanted->type, "f32", held->type) &&
            same_text(wanted->activation, "", held->activation) && held->bias == wanted->bias &&
            held->b_changes == wanted->b_changes &&
            held->b_matrices == (wanted->b_matrices ? wanted->b_matrices : batch) &&
            held->transpose_a == wanted->transpose_a && held->transpose_b == wanted->transpose_b)
            return &mgl_products[i];
    }
    return NULL;
}

const MglBuffer *mgl_buffer(const MglProduct *product, MglRole role) {
    for (size_t i = 0; i < product->plan->buffer_count && role != MGL_SCRATCH; ++i)
        if (product->plan->buffers[i].role == role) return &product->plan->buffers[i];
    return NULL;
}

size_t mgl_pitch(const MglProduct *product, MglRole role) {
    const MglBuffer *buffer = mgl_buffer(product, role);
    return buffer ? buffer->pitch_bytes : 0;
}

static cl_int take_queue(MglLibrary *library, cl_command_queue queue) {
    cl_command_queue_properties properties;
    TRY(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) return CL_INVALID_COMMAND_QUEUE;
    TRY(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &library->context,
                              NULL));
    TRY(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &library->device,
                              NULL));
    return clRetainCommandQueue(library->queue = queue);
}

MglLibrary *mgl_open(cl_command_queue queue, cl_int *status) {
    MglLibrary *library = calloc(1, sizeof *library + mgl_program_count * sizeof(cl_program));
    const cl_int outcome = library ? take_queue(library, queue) : CL_OUT_OF_HOST_MEMORY;
    if (status) *status = outcome;
    if (outcome == CL_SUCCESS) return library;
    free(library);
    return NULL;
}

const char *mgl_build_log(const MglLibrary *library) {
    return library->log ? library->log : "";
}

void mgl_close(MglLibrary *library) {
    if (!library) return;
    for (size_t i = 0; i < mgl_program_count; ++i)
        if (library->programs[i]) clReleaseProgram(library->programs[i]);
    clReleaseCommandQueue(library->queue);
    free(library->log);
    free(library);
}

static cl_int build(MglLibrary *library, size_t index) {
    if (library->programs[index]) return CL_SUCCESS;
    const MglProgram *text = &mgl_programs[index];
    cl_int status;
    const cl_program program =
        clCreateProgramWithSource(library->context, text->line_count, text->lines, NULL, &status);
    TRY(status);
    status = clBuildProgram(program, 1, &library->device, text->options, NULL, NULL);
    if (status == CL_SUCCESS) {
        library->programs[index] = program;
        return status;
    }
    size_t size = 0;
    clGetProgramBuildInfo(program, library->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    free(library->log);
    if ((library->log = calloc(size + 1, 1)))
        clGetProgramBuildInfo(program, library->device, CL_PROGRAM_BUILD_LOG, size, library->log,
                              NULL);
    clReleaseProgram(program);
    return status;
}

static cl_int set_up(MglGemm *gemm, const MglQuantization *quantization) {
    const bool is_8_bit = gemm->product->shape.type[1] == '8';
    if (is_8_bit != (quantization != NULL)) return CL_INVALID_VALUE;
    if (quantization) gemm->quantization = *quantization;
    const struct MglPlan *plan = gemm->product->plan;
    gemm->memory = calloc(plan->buffer_count, sizeof *gemm->memory);
    gemm->steps = calloc(plan->launch_count, sizeof *gemm->steps);
    if (!gemm->memory || !gemm->steps) return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < plan->launch_count; ++i) {
        const MglLaunch *launch = &plan->launches[i];
        cl_int status;
        TRY(build(gemm->library, launch->program));
        gemm->steps[i].kernel =
            clCreateKernel(gemm->library->programs[launch->program], launch->kernel, &status);
        TRY(status);
    }
    return CL_SUCCESS;
}

MglGemm *mgl_create(MglLibrary *library, const MglProduct *product,
                    const MglQuantization *quantization, cl_int *status) {
    MglGemm *gemm = library && product ? calloc(1, sizeof *gemm) : NULL;
    cl_int outcome = library && product ? CL_OUT_OF_HOST_MEMORY : CL_INVALID_VALUE;
    if (gemm) {
        gemm->library = library;
        gemm->product = product;
        outcome = set_up(gemm, quantization);
    }
    if (status) *status = outcome;
    if (outcome == CL_SUCCESS) return gemm;
    mgl_destroy(gemm);
    return NULL;
}

static void release(Memory *memory) {
    if (memory->image) clReleaseMemObject(memory->image);
    if (memory->buffer) clReleaseMemObject(memory->buffer);
    *memory = (Memory){NULL, NULL};
}

void mgl_destroy(MglGemm *gemm) {
    if (!gemm) return;
    const struct MglPlan *plan = gemm->product->plan;
    for (size_t i = 0; gemm->memory && i < plan->buffer_count; ++i) release(&gemm->memory[i]);
    for (size_t i = 0; gemm->steps && i < plan->launch_count; ++i)
        if (gemm->steps[i].kernel) clReleaseKernel(gemm->steps[i].kernel);
    free(gemm->memory);
    free(gemm->steps);
    free(gemm);
}

static Memory *memory_of(MglGemm *gemm, const MglBuffer *buffer) {
    return &gemm->memory[buffer - gemm->product->plan->buffers];
}

static cl_int allocate(MglGemm *gemm, const MglBuffer *buffer) {
    Memory *memory = memory_of(gemm, buffer);
    if (memory->buffer) return CL_SUCCESS;
    const size_t size = buffer->rows * buffer->pitch_bytes;
    cl_int status;
    memory->buffer = clCreateBuffer(gemm->library->context, CL_MEM_READ_WRITE, size, NULL, &status);
    TRY(status);
    gemm->is_bound = false;
    if (buffer->pitch_bytes == buffer->row_bytes) return CL_SUCCESS;
    return clEnqueueFillBuffer(gemm->library->queue, memory->buffer, "", 1, 0, size, 0, NULL, NULL);
}

static bool is_of_b(MglRole role) {
    return role == MGL_B || role == MGL_SCALES || role == MGL_ZERO_POINTS;
}

/* A constant B that is given anew has yet to be packed. */
static void note_change(MglGemm *gemm, MglRole role) {
    if (is_of_b(role) && !gemm->product->shape.b_changes) gemm->is_prepared = false;
}

cl_int mgl_write(MglGemm *gemm, MglRole operand, const void *values) {
    const MglBuffer *buffer = mgl_buffer(gemm->product, operand);
    if (!buffer) return CL_INVALID_VALUE;
    TRY(allocate(gemm, buffer));
    note_change(gemm, operand);
    const size_t origin[3] = {0}, region[3] = {buffer->row_bytes, buffer->rows, 1};
    const cl_mem memory = memory_of(gemm, buffer)->buffer;
    if (buffer->pitch_bytes == buffer->row_bytes)
        return clEnqueueWriteBuffer(gemm->library->queue, memory, CL_TRUE, 0, region[0] * region[1],
                                    values, 0, NULL, NULL);
    return clEnqueueWriteBufferRect(gemm->library->queue, memory, CL_TRUE, origin, origin, region,
                                    buffer->pitch_bytes, 0, 0, 0, values, 0, NULL, NULL);
}

cl_int mgl_read(MglGemm *gemm, void *values) {
    const MglBuffer *buffer = mgl_buffer(gemm->product, MGL_RESULT);
    const size_t origin[3] = {0}, region[3] = {buffer->row_bytes, buffer->rows, 1};
    const cl_mem memory = memory_of(gemm, buffer)->buffer;
    if (!memory) return CL_INVALID_MEM_OBJECT;
    if (buffer->pitch_bytes == buffer->row_bytes)
        return clEnqueueReadBuffer(gemm->library->queue, memory, CL_TRUE, 0, region[0] * region[1],
                                   values, 0, NULL, NULL);
    return clEnqueueReadBufferRect(gemm->library->queue, memory, CL_TRUE, origin, origin, region,
                                   buffer->pitch_bytes, 0, 0, 0, values, 0, NULL, NULL);
}

cl_int mgl_use(MglGemm *gemm, MglRole role, cl_mem given) {
    const MglBuffer *buffer = mgl_buffer(gemm->product, role);
    if (!buffer) return CL_INVALID_VALUE;
    size_t size;
    TRY(clGetMemObjectInfo(given, CL_MEM_SIZE, sizeof size, &size, NULL));
    if (size < buffer->rows * buffer->pitch_bytes) return CL_INVALID_BUFFER_SIZE;
    TRY(clRetainMemObject(given));
    release(memory_of(gemm, buffer));
    memory_of(gemm, buffer)->buffer = given;
    gemm->is_bound = false;
    note_change(gemm, role);
    return CL_SUCCESS;
}

static cl_int make_image(MglGemm *gemm, const MglBuffer *buffer) {
    Memory *memory = memory_of(gemm, buffer);
    if (memory->image) return CL_SUCCESS;
    const cl_image_format format = {CL_RGBA, buffer->element_bytes == 2 ? CL_HALF_FLOAT : CL_FLOAT};
    cl_image_desc description;
    memset(&description, 0, sizeof description);
    description.image_type = CL_MEM_OBJECT_IMAGE2D;
    description.image_width = buffer->row_bytes / buffer->element_bytes / 4;
    description.image_height = buffer->rows;
    description.image_depth = 1;
    description.image_row_pitch = buffer->pitch_bytes;
    description.buffer = memory->buffer;
    cl_int status;
    memory->image = clCreateImage(gemm->library->context, CL_MEM_READ_ONLY, &format, &description,
                                  NULL, &status);
    return status;
}

static int32_t number(const MglGemm *gemm, const MglArgument *argument) {
    const MglQuantization *given = &gemm->quantization;
    const uint32_t k = (uint32_t)gemm->product->shape.k; /* its product wraps, as the sums do */
    switch (argument->kind) {
    case MGL_A_OFFSET: return -given->a_zero_point;
    case MGL_B_OFFSET: return -given->b_zero_point;
    case MGL_K_OFFSET:
        return (int32_t)(k * (uint32_t)given->a_zero_point * (uint32_t)given->b_zero_point);
    case MGL_MULTIPLIER: return given->multiplier;
    case MGL_SHIFT: return given->shift;
    case MGL_RESULT_OFFSET: return given->result_zero_point;
    case MGL_LOWEST: return given->lowest;
    case MGL_HIGHEST: return given->highest;
    default: return argument->value;
    }
}

static cl_int bind(MglGemm *gemm, cl_kernel kernel, cl_uint place, const MglArgument *argument) {
    if (argument->kind != MGL_BUFFER && argument->kind != MGL_IMAGE) {
        const int32_t value = number(gemm, argument);
        return clSetKernelArg(kernel, place, sizeof value, &value);
    }
    const MglBuffer *buffer = &gemm->product->plan->buffers[argument->value];
    const Memory *memory = memory_of(gemm, buffer);
    if (buffer->role == MGL_RESULT || buffer->role == MGL_SCRATCH) TRY(allocate(gemm, buffer));
    if (!memory->buffer) return CL_INVALID_MEM_OBJECT;
    if (argument->kind == MGL_BUFFER)
        return clSetKernelArg(kernel, place, sizeof(cl_mem), &memory->buffer);
    TRY(make_image(gemm, buffer));
    return clSetKernelArg(kernel, place, sizeof(cl_mem), &memory->image);
}

static cl_int enqueue(MglGemm *gemm, bool prepares, bool is_timed) {
    const struct MglPlan *plan = gemm->product->plan;
    const bool binds = prepares || !gemm->is_bound;
    for (size_t i = 0; i < plan->launch_count; ++i) {
        const MglLaunch *launch = &plan->launches[i];
        Step *step = &gemm->steps[i];
        if (launch->prepares != prepares) continue;
        for (cl_uint place = 0; binds && place < launch->argument_count; ++place)
            TRY(bind(gemm, step->kernel, place, &launch->arguments[place]));
        TRY(clEnqueueNDRangeKernel(gemm->library->queue, step->kernel, 3, NULL, launch->global,
                                   launch->local[0] ? launch->local : NULL, 0, NULL,
                                   is_timed ? &step->event : NULL));
    }
    gemm->is_bound = !prepares;
    return CL_SUCCESS;
}

static bool is_used_in_runs(const struct MglPlan *plan, const MglBuffer *buffer) {
    for (const MglLaunch *launch = plan->launches; launch < plan->launches + plan->launch_count;
         ++launch)
        for (cl_uint i = 0; i < launch->argument_count && !launch->prepares; ++i)
            if (launch->arguments[i].kind <= MGL_IMAGE &&
                launch->arguments[i].value == buffer - plan->buffers)
                return true;
    return false;
}

cl_int mgl_prepare(MglGemm *gemm) {
    TRY(enqueue(gemm, true, false));
    TRY(clFinish(gemm->library->queue));
    /* Once it is packed, B would only double the memory that the weights take. */
    const struct MglPlan *plan = gemm->product->plan;
    for (const MglBuffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; ++b)
        if (is_of_b(b->role) && !is_used_in_runs(plan, b)) release(memory_of(gemm, b));
    gemm->is_prepared = true;
    return CL_SUCCESS;
}

static cl_int add_duration(cl_event event, double *microseconds) {
    cl_ulong start, end;
    TRY(clWaitForEvents(1, &event));
    TRY(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    TRY(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    *microseconds += (double)(end - start) / 1000;
    return CL_SUCCESS;
}

cl_int mgl_run(MglGemm *gemm, double *microseconds) {
    if (!gemm->is_prepared && !gemm->product->shape.b_changes) return CL_INVALID_OPERATION;
    cl_int status = enqueue(gemm, false, microseconds != NULL);
    if (!microseconds) return status;
    *microseconds = 0;
    for (Step *step = gemm->steps; step < gemm->steps + gemm->product->plan->launch_count; ++step) {
        if (!step->event) continue;
        if (status == CL_SUCCESS) status = add_duration(step->event, microseconds);
        clReleaseEvent(step->event);
        step->event = NULL;
    }
    return status;
}
