#include "graph/backward.h"

#include <map>
#include <set>

namespace gpuplan {
namespace {

// A fused loss works through the positions in this many pieces.
constexpr double loss_chunks = 8;

bool is_redone(const Op& op, Recompute recompute) {
  if (recompute == Recompute::selective)
    return op.kind == OpKind::attention_scores || op.kind == OpKind::softmax;
  return recompute == Recompute::full;
}

// Builds the backward blocks of one graph.
class Differentiator {
 public:
  explicit Differentiator(Graph& graph) : graph_(graph) {}

  Block backward_of(const Block& forward, Recompute recompute) {
    Block backward{forward.name + ".backward", forward.place, forward.repeat, {}};
    redone_.clear();
    kept_.clear();
    repeat_ = forward.repeat;
    for (const Op& op : forward.ops) {
      if (forward.place == Place::layers && is_redone(op, recompute)) backward.ops.push_back(redo(op));
    }
    for (std::size_t i = forward.ops.size(); i-- > 0;) differentiate(forward.ops[i], backward.ops);
    count_handover_once(forward);
    return backward;
  }

 private:
  // One repetition's output is the next one's input. If both are saved, only the first input is extra.
  void count_handover_once(const Block& block) {
    if (block.ops.empty() || block.ops.front().inputs.empty() || block.ops.back().outputs.empty()) return;
    const TensorId input = block.ops.front().inputs.front();
    const TensorId output = block.ops.back().outputs.front();
    if (repeat_ > 1 && input != output && kept_.contains(input) && kept_.contains(output))
      graph_.tensors[input].copies = 1;
  }

  TensorId like(TensorId id) {
    Tensor tensor = graph_.tensors[id];
    tensor.copies = 1;
    return graph_.add(tensor);
  }

  // The recomputed tensor if there is one; else the original, which every repetition then has to keep.
  TensorId recall(TensorId id) {
    if (const auto found = redone_.find(id); found != redone_.end()) return found->second;
    graph_.tensors[id].copies = std::max(graph_.tensors[id].copies, repeat_);
    kept_.insert(id);
    return id;
  }

  Op redo(Op op) {
    for (TensorId& id : op.inputs) id = recall(id);
    for (auto* list : {&op.outputs, &op.scratch}) {
      for (TensorId& id : *list) {
        if (!redone_.contains(id)) redone_[id] = like(id);
        id = redone_[id];
      }
    }
    return op;
  }

  std::vector<TensorId> gradients_of(std::vector<TensorId> ids) {
    for (TensorId& id : ids) {
      if (!gradients_.contains(id)) gradients_[id] = like(id);
      id = gradients_[id];
    }
    return ids;
  }

  void differentiate(const Op& forward, std::vector<Op>& ops) {
    Op op = forward;
    op.direction = Direction::input_gradient;
    op.saved.clear();
    op.scratch.clear();
    if (is_collective(forward.kind)) {
      op.outputs = gradients_of(forward.outputs);
      return ops.push_back(std::move(op));
    }
    op.inputs = gradients_of(forward.outputs);
    op.outputs = gradients_of(forward.inputs);
    if (is_product(forward.kind)) {
      ops.push_back(op);
      if (!graph_.weights[forward.weights.front()].trainable) return;
      op.direction = Direction::weight_gradient;
      op.outputs.clear();
    }
    for (const TensorId id : forward.saved) op.inputs.push_back(recall(id));
    // An intermediate's gradient is as large as the intermediate.
    for (const TensorId id : forward.scratch) op.scratch.push_back(like(id));
    ops.push_back(std::move(op));
  }

  Graph& graph_;
  std::map<TensorId, TensorId> gradients_;
  std::map<TensorId, TensorId> redone_;
  std::set<TensorId> kept_;
  double repeat_ = 1;
};

}  // namespace

Graph add_loss(Graph graph, Loss loss) {
  for (Block& block : graph.blocks) {
    for (Op& op : block.ops) op.attention.cache = Cache::none;
  }
  const TensorId logits = graph.blocks.back().ops.back().outputs.front();
  if (graph.tensors[logits].positions.axis != Axis::outputs) return graph;

  if (loss == Loss::fused) graph.tensors[logits].positions.factor /= loss_chunks;
  Tensor log_probabilities = graph.tensors[logits];
  log_probabilities.fp32 = true;
  const TensorId kept = graph.add(log_probabilities);
  graph.blocks.back().ops.push_back({.kind = OpKind::loss,
                                     .inputs = {logits},
                                     .outputs = {kept},
                                     .saved = {kept},
                                     .sweeps = loss == Loss::fused ? loss_chunks : 1});
  return graph;
}

Graph add_backward(Graph graph, Recompute recompute) {
  Differentiator differentiator(graph);
  for (std::size_t i = graph.blocks.size(); i-- > 0;) {
    Block backward = differentiator.backward_of(graph.blocks[i], recompute);
    graph.blocks.push_back(std::move(backward));
  }
  return graph;
}

}  // namespace gpuplan
