#include "graph/backward.h"

namespace gpuplan {
namespace {

bool is_targeted(const Weight& weight, LoraTargets targets) {
  if (weight.experts > 1) return false;  // peft's all-linear passes over fused experts.
  switch (weight.role) {
    case Role::query:
    case Role::value:
    case Role::fused_qkv:
      return true;
    case Role::key:
    case Role::attention_output:
      return targets != LoraTargets::qv;
    case Role::mlp_in:
    case Role::mlp_out:
    case Role::projection:
      return targets == LoraTargets::all;
    default:
      return false;
  }
}

// x -> down -> up, scaled and added to the frozen product's output in place.
void append_adapter(Graph& graph, const Op& frozen, double rank, std::vector<Op>& ops) {
  const Weight base = graph.weights[frozen.weights.front()];
  const auto matrix = [&](const char* suffix, double rows, double columns) {
    return graph.add(Weight{.name = base.name + suffix,
                            .role = Role::adapter,
                            .rows = rows,
                            .columns = columns,
                            .count = base.count,
                            .place = base.place,
                            .element_size = Bytes(4)});
  };
  const Extent rows = frozen.product.rows;
  const TensorId x = frozen.inputs.front();
  const TensorId y = frozen.outputs.front();
  const TensorId low = graph.add(Tensor{rows, {rank}});
  const TensorId update = graph.add(graph.tensors[y]);
  ops.push_back({OpKind::matmul,
                 {x},
                 {low},
                 {matrix(".lora_a", rank, base.columns)},
                 {x},
                 {},
                 {rows, rank, base.columns}});
  ops.push_back({OpKind::matmul,
                 {low},
                 {update},
                 {matrix(".lora_b", base.rows, rank)},
                 {low},
                 {},
                 {rows, base.rows, rank}});
  ops.push_back(
      {.kind = OpKind::add, .inputs = {y, update}, .outputs = {y}, .kernels = 2, .sweeps = 5.0 / 3});
}

}  // namespace

Graph add_adapters(Graph graph, const Lora& lora) {
  for (Weight& weight : graph.weights) weight.trainable = false;
  for (Block& block : graph.blocks) {
    std::vector<Op> ops;
    for (const Op& op : block.ops) {
      ops.push_back(op);
      if (op.kind == OpKind::matmul && is_targeted(graph.weights[op.weights.front()], lora.targets)) {
        append_adapter(graph, op, lora.rank, ops);
      }
    }
    block.ops = std::move(ops);
  }
  return graph;
}

}  // namespace gpuplan
