// One layer in ACL: its tensors, and the function of ACL that runs it.
#pragma once

#include <algorithm>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>

#include "arm_compute/core/Helpers.h"
#include "arm_compute/function_info/MatMulInfo.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "arm_compute/runtime/CL/functions/CLConvolutionLayer.h"
#include "arm_compute/runtime/CL/functions/CLDepthwiseConvolutionLayer.h"
#include "arm_compute/runtime/CL/functions/CLFullyConnectedLayer.h"
#include "arm_compute/runtime/CL/functions/CLGEMM.h"
#include "arm_compute/runtime/CL/functions/CLGEMMLowpMatrixMultiplyCore.h"
#include "arm_compute/runtime/CL/functions/CLMatMul.h"
#include "request.h"

namespace acl = arm_compute;

struct Refused : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Layer {
public:
    // Each tensor NAME has the keys NAME (its sizes, fastest first), NAME_type and NAME_file.
    explicit Layer(const Request &request) : request_(request) {
        describe(a_, "a"), describe(b_, "b"), describe(dst_, "dst");
        if (request.has("bias")) describe(bias_tensor_, "bias"), bias_ = &bias_tensor_;
        b_.info()->set_are_values_constant(!request.number("weights_change"));

        const std::string &kind = request.text("kind");
        if (kind == "conv") convolution();
        else if (kind == "depthwise") depthwise();
        else if (kind == "fully_connected") fully_connected();
        else if (kind == "matmul") matmul();
        else gemm();

        // Configuring may add padding, so memory comes last.
        dst_.allocator()->allocate();
        fill(a_, "a"), fill(b_, "b");
        if (bias_) fill(*bias_, "bias");
        function_->prepare();
    }

    void run() { function_->run(); }

    // So that cells which the next run skips cannot pass for right.
    void spoil_result() {
        each_row(dst_, [](char *row, size_t bytes) { std::fill_n(row, bytes, 0x7e); });
    }

    void save_result() {
        std::ofstream file(request_.text("dst_file"), std::ios::binary);
        each_row(dst_, [&](char *row, size_t bytes) { file.write(row, bytes); });
    }

private:
    void describe(acl::CLTensor &tensor, const std::string &name) {
        static const std::map<std::string, acl::DataType> types = {
            {"float32", acl::DataType::F32}, {"float16", acl::DataType::F16},
            {"uint8", acl::DataType::QASYMM8}, {"int8", acl::DataType::QASYMM8_SIGNED},
            {"int32", acl::DataType::S32}};
        acl::TensorShape shape;
        size_t axis = 0;
        for (const unsigned size : request_.sizes(name)) shape.set(axis++, size);
        acl::TensorInfo info(shape, 1, types.at(request_.text(name + "_type")));
        if (request_.has("kernel_step")) info.set_data_layout(acl::DataLayout::NHWC);
        if (request_.has(name + "_scale"))
            info.set_quantization_info(acl::QuantizationInfo(
                request_.number(name + "_scale"), int(request_.number(name + "_offset"))));
        tensor.allocator()->init(info);
    }

    template <typename Visit>
    static void each_row(acl::CLTensor &tensor, Visit visit) {
        acl::Window rows;
        rows.use_tensor_dimensions(tensor.info()->tensor_shape(), acl::Window::DimY);
        const size_t bytes = tensor.info()->dimension(0) * tensor.info()->element_size();
        tensor.map(true);
        acl::execute_window_loop(rows, [&](const acl::Coordinates &at) {
            visit(reinterpret_cast<char *>(tensor.ptr_to_element(at)), bytes);
        });
        tensor.unmap();
    }

    void fill(acl::CLTensor &tensor, const std::string &name) {
        tensor.allocator()->allocate();
        std::ifstream file(request_.text(name + "_file"), std::ios::binary);
        each_row(tensor, [&](char *row, size_t bytes) { file.read(row, bytes); });
    }

    acl::ActivationLayerInfo activation() const {
        using F = acl::ActivationLayerInfo::ActivationFunction;
        static const std::map<std::string, F> functions = {
            {"identity", F::IDENTITY}, {"relu", F::RELU}, {"brelu", F::BOUNDED_RELU},
            {"lu_brelu", F::LU_BOUNDED_RELU}, {"lrelu", F::LEAKY_RELU}, {"linear", F::LINEAR},
            {"abs", F::ABS}, {"square", F::SQUARE}, {"sqrt", F::SQRT}, {"logistic", F::LOGISTIC},
            {"tanh", F::TANH}, {"srelu", F::SOFT_RELU}, {"elu", F::ELU},
            {"hard_swish", F::HARD_SWISH}, {"gelu", F::GELU}};
        if (!request_.has("activation")) return {};
        return {functions.at(request_.text("activation")), float(request_.number("activation_a")),
                float(request_.number("activation_b"))};
    }

    acl::PadStrideInfo steps() const {
        const auto stride = request_.sizes("stride"), pad = request_.sizes("padding");
        return {stride[1], stride[0], pad[2], pad[3], pad[0], pad[1],
                acl::DimensionRoundingType::FLOOR};
    }

    acl::Size2D dilation() const {
        const auto step = request_.sizes("kernel_step");
        return {step[1], step[0]};
    }

    static void require(const acl::Status &status) {
        if (!status) throw Refused(status.error_description());
    }

    // As Arm NN does, ask for validation first: a release build does not check while configuring.
    template <typename Function, typename... Settings>
    void configure(const Settings &...settings) {
        require(Function::validate(a_.info(), b_.info(), bias_ ? bias_->info() : nullptr,
                                   dst_.info(), settings...));
        auto function = std::make_unique<Function>();
        function->configure(&a_, &b_, bias_, &dst_, settings...);
        function_ = std::move(function);
    }

    void convolution() {
        configure<acl::CLConvolutionLayer>(steps(), acl::WeightsInfo(), dilation(), activation(),
                                           bool(request_.number("fast_math")),
                                           unsigned(request_.number("groups")));
    }

    void depthwise() {
        const unsigned multiplier = dst_.info()->dimension(0) / a_.info()->dimension(0);
        configure<acl::CLDepthwiseConvolutionLayer>(steps(), multiplier, activation(), dilation());
    }

    void fully_connected() {
        acl::FullyConnectedLayerInfo info;
        info.activation_info = activation();
        info.transpose_weights = request_.number("adj_rhs");
        configure<acl::CLFullyConnectedLayer>(info);
    }

    void matmul() {
        acl::MatMulInfo info;
        info.adj_lhs(request_.number("adj_lhs")).adj_rhs(request_.number("adj_rhs"));
        require(acl::CLMatMul::validate(a_.info(), b_.info(), dst_.info(), info, activation()));
        auto function = std::make_unique<acl::CLMatMul>();
        function->configure(&a_, &b_, &dst_, info, acl::GpuMatMulSettings(), activation());
        function_ = std::move(function);
    }

    void gemm() {
        acl::GEMMLowpOutputStageInfo stage;
        const bool quantized = request_.has("multiplier");
        if (quantized) {
            stage.type = acl::GEMMLowpOutputStageType::QUANTIZE_DOWN_FIXEDPOINT;
            stage.gemmlowp_multiplier = request_.number("multiplier");
            stage.gemmlowp_multipliers = {stage.gemmlowp_multiplier};
            stage.gemmlowp_shift = request_.number("shift");
            stage.gemmlowp_shifts = {stage.gemmlowp_shift};
            stage.gemmlowp_offset = request_.number("dst_offset");
            stage.gemmlowp_min_bound = request_.number("lowest");
            stage.gemmlowp_max_bound = request_.number("highest");
            stage.output_data_type = dst_.info()->data_type();
        }
        const acl::GEMMInfo info(false, false, request_.number("packed_once"),
                                 request_.number("lines"), request_.number("reads_lines"), false,
                                 stage, false, false, request_.number("broadcast_bias"),
                                 quantized ? acl::ActivationLayerInfo() : activation());
        if (quantized) configure<acl::CLGEMMLowpMatrixMultiplyCore>(info);
        else configure<acl::CLGEMM>(1.0f, 1.0f, info);
    }

    const Request request_;
    acl::CLTensor a_, b_, bias_tensor_, dst_;
    acl::CLTensor *bias_ = nullptr;
    std::unique_ptr<acl::IFunction> function_;
};
