#include "graph/epilogues.h"

#include "core/names.h"

namespace gpuplan {

Graph fuse_epilogues(Graph graph) {
  for (Block& block : graph.blocks) {
    std::vector<Op> kept;
    for (Op& op : block.ops) {
      const bool local =
          op.kind == OpKind::batch_norm || op.kind == OpKind::activation || op.kind == OpKind::add;
      if (!local || kept.empty() || !is_product(kept.back().kind) || kept.back().outputs.size() != 1 ||
          !contains(op.inputs, kept.back().outputs.front())) {
        kept.push_back(std::move(op));
        continue;
      }
      Op& product = kept.back();
      std::erase(op.inputs, product.outputs.front());
      product.inputs.insert(product.inputs.end(), op.inputs.begin(), op.inputs.end());
      product.outputs = op.outputs;
    }
    block.ops = std::move(kept);
  }
  return graph;
}

}  // namespace gpuplan
