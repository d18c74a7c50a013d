#include "predict/op_time.h"

#include "predict/collectives.h"

namespace gpuplan {
namespace {

// Loading, a few arithmetic steps and storing, as FLOPs of the vector units.
constexpr double flops_per_element = 8;
// A filter with fewer outputs per group than this cannot fill a matrix unit, and runs on the vector units.
constexpr double depthwise_outputs = 8;
// Up to this many rows, ggml uses a matrix-vector kernel that reads packed weights directly.
constexpr double ggml_vector_rows = 8;

Math math_of(Quant quant) {
  return quant == Quant::fp8 ? Math::fp8 : quant == Quant::int8 ? Math::int8 : Math::fp4;
}

// How a product runs, which for quantised weights depends on the engine's kernel and the card's units.
struct ProductPlan {
  Math math;
  double efficiency = 1;
  Flops vector_work;
  Bytes extra_traffic;
  double stream_factor = 1;
  double extra_kernels = 0;
  double extra_launches = 0;
};

// Activations are read once more and written in the narrow type, unless the kernel before does that.
ProductPlan narrow_plan(Math math, const Work& work, const Setup& setup) {
  if (setup.engine->kernels == Kernels::fused && !setup.training) return {math};
  return {.math = math,
          .extra_traffic = Bytes(3 * work.gemm.m * work.gemm.k),
          .extra_kernels = 1,
          .extra_launches = 1};
}

ProductPlan quantised_plan(const Work& work, const Setup& setup, const Gpu& gpu, Math dense) {
  const Constants& k = *setup.constants;
  const Quant quant = setup.quantisation.method;
  const bool ggml = setup.engine->ggml || is_gguf(quant);
  const bool few_rows = work.gemm.m <= (ggml ? ggml_vector_rows : 1);
  ProductPlan plan{dense,
                   k.unpack_efficiency,
                   Flops(k.unpack_flops * work.weight_elements),
                   {},
                   k.quantised_stream_factor};
  switch (setup.quant_kernel) {
    case QuantKernel::native:
      return gpu.native(math_of(quant)) ? narrow_plan(math_of(quant), work, setup) : plan;
    case QuantKernel::unpack:
      return plan;
    case QuantKernel::integer:
      if (!gpu.native(Math::int8)) {
        if (!gpu.shares_host_memory()) plan.vector_work *= k.no_dot_product_factor;
        return plan;
      }
      plan.math = Math::int8;
      plan.efficiency = few_rows ? 1 : k.integer_efficiency;
      if (!few_rows) plan.vector_work += work.gemm.flops() * (k.block_scaling_flops / (2 * 32));
      return plan;
    case QuantKernel::dequantise:
      if (setup.engine->dispatch == Dispatch::python) plan.extra_launches = k.dequantise_launches;
      if (few_rows || gpu.shares_host_memory()) return plan;
      plan.efficiency = 1;
      plan.extra_traffic = Bytes(4 * work.weight_elements);  // A 16-bit copy, written and read.
      plan.extra_kernels = 1;
      return plan;
    case QuantKernel::outliers:
      plan = narrow_plan(Math::int8, work, setup);
      plan.extra_traffic += Bytes(8 * work.gemm.m * work.gemm.n);  // 32-bit sums, written and read.
      plan.extra_kernels = 5;
      plan.extra_launches = k.outlier_launches;
      return plan;
  }
  return plan;
}

OpTime product_time(const Op& op, const BoundGraph& bound, const Setup& setup, const DeviceModel& device,
                    Math dense) {
  const Constants& k = *setup.constants;
  const Work work = work_of(op, bound);
  if (op.product.groups > 1 && op.product.outputs < depthwise_outputs * op.product.groups) {
    const Seconds compute = device.vector_time(work.gemm.flops());
    return {device.run({compute, compute, work.traffic, 1, op.kernels}), op.kernels};
  }
  const Weight& matrix = bound.graph.weights[op.weights.front()];
  ProductPlan plan{dense};
  if (matrix.quantised) {
    plan = quantised_plan(work, setup, device.gpu(), dense);
  } else if (setup.precision == Precision::fp8 && matrix.place == Place::layers) {
    plan = narrow_plan(Math::fp8, work, setup);
  }
  if (op.kind == OpKind::convolution) plan.efficiency *= k.convolution_efficiency;
  const Seconds compute = device.product_time(work.gemm, plan.math) / std::min(plan.efficiency, 1.0) +
                          device.vector_time(plan.vector_work);
  return {device.run({compute, work.gemm.flops() / device.gpu().peak(plan.math),
                      work.traffic + plan.extra_traffic, plan.stream_factor, op.kernels + plan.extra_kernels,
                      true}),
          op.kernels + plan.extra_launches};
}

OpTime collective_time(const Op& op, const BoundGraph& bound, const Setup& setup) {
  const Bytes bytes = bound.size_of(op.outputs.front()) * op.sweeps;
  const auto time = op.kind == OpKind::all_reduce ? all_reduce_time : all_gather_time;
  const Group group{.ranks = setup.layout.tp, .own_kernels = setup.engine->paged()};
  return {Timing::on_links(time(*setup.machine, *setup.constants, group, bytes)), 1};
}

}  // namespace

Math dense_math(const Setup& setup, bool upcast) {
  if (upcast) return Math::tf32;  // cuDNN's default for FP32 convolutions.
  switch (setup.precision) {
    case Precision::fp64:
      return Math::fp64;
    case Precision::fp32:
      return Math::fp32;
    case Precision::tf32:
      return Math::tf32;
    case Precision::fp16:
    case Precision::amp_fp16:
      return setup.engine->fp16_accumulate ? Math::fp16_accumulate : Math::fp16;
    default:
      return Math::bf16;
  }
}

OpTime op_time(const Op& op, const BoundGraph& bound, const Setup& setup, const DeviceModel& device,
               Math dense) {
  if (is_collective(op.kind)) return collective_time(op, bound, setup);
  if (is_product(op.kind)) return product_time(op, bound, setup, device, dense);

  const Work work = work_of(op, bound);
  KernelLoad load{.traffic = work.traffic, .kernels = op.kernels, .tiled = is_attention(op.kind)};
  if (is_attention(op.kind)) {
    const bool fused = op.kind == OpKind::attention;
    const Math math = dense == Math::fp16_accumulate ? Math::fp16 : dense;  // Scores need FP32 sums.
    load.compute = fused ? device.attention_time(work.gemm, math) : device.product_time(work.gemm, math);
    load.compute_at_peak = work.gemm.flops() / device.gpu().peak(math);
  } else {
    load.compute = device.vector_time(Flops(flops_per_element * work.vector_elements));
  }
  return {device.run(load), op.kernels};
}

}  // namespace gpuplan
