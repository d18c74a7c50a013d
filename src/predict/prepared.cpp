#include "predict/prepared.h"

#include "graph/experts.h"
#include "graph/lower.h"
#include "graph/shard.h"
#include "model/storage.h"

namespace gpuplan {
namespace {

Graph prepare(const Model& model, const Phase& phase, const GraphCache::Recipe& recipe) {
  const bool trained = recipe.training && phase.central;
  Graph graph = stored_graph(model, phase, recipe.quantisation,
                             Bytes(phase.upcast && recipe.fp16 ? 4 : recipe.weight_bytes));
  if (recipe.training && !trained) {
    for (Weight& weight : graph.weights) {
      weight.trainable = false;
      if (model.modality == Modality::image)
        weight.borrowed = true;  // Latents and text are cached, so it is not loaded.
    }
  }
  if (trained) graph = add_loss(std::move(graph), recipe.loss);
  graph = shard(std::move(graph), {recipe.tp, !recipe.training, recipe.sequence_parallel});
  graph = spread_experts(std::move(graph), recipe.ep, recipe.tp);
  if (trained && recipe.lora) graph = add_adapters(std::move(graph), *recipe.lora);
  if (recipe.stores_scores) graph = expand_attention(std::move(graph));
  if (recipe.kernels == Kernels::eager) graph = decompose(std::move(graph));
  if (recipe.kernels == Kernels::fused) {
    graph = merge_products(std::move(graph));
    graph = merge_elementwise(recipe.epilogues ? fuse_epilogues(std::move(graph)) : std::move(graph));
  }
  return trained ? add_backward(std::move(graph), recipe.recompute) : graph;
}

}  // namespace

const PreparedGraphs& GraphCache::get(const Setup& setup) {
  const Engine& engine = *setup.engine;
  const bool half_weights = setup.training && setup.mixed_precision() && engine.separate_master;
  Recipe recipe{.quantisation = setup.quantisation,
                .weight_bytes = half_weights ? 2 : weight_element(setup.precision).value(),
                .fp16 = setup.precision == Precision::fp16,
                .tp = setup.layout.tp,
                .ep = setup.layout.ep,
                .kernels = engine.kernels,
                .epilogues = engine.fuses_epilogues,
                .stores_scores = setup.stores_scores};
  if (setup.training) {
    recipe.training = true;
    recipe.sequence_parallel = engine.sequence_parallel;
    recipe.recompute = setup.training->recompute;
    recipe.loss = setup.training->loss;
    recipe.lora = setup.training->lora;
  }
  auto [entry, is_new] = graphs_.try_emplace(recipe);
  if (is_new) {
    for (const Phase& phase : setup.model->phases)
      entry->second.push_back(prepare(*setup.model, phase, recipe));
  }
  return entry->second;
}

Bytes GraphCache::checkpoint_size(const Setup& setup) {
  // bitsandbytes quantises while loading, unless the repository was saved that way.
  const Quantisation& saved = setup.bitsandbytes() ? setup.model->quantisation : setup.quantisation;
  auto [entry, is_new] = checkpoints_.try_emplace(saved);
  if (is_new) {
    for (const Phase& phase : setup.model->phases) {
      entry->second += weights_size(stored_graph(*setup.model, phase, saved, Bytes(2)));
    }
  }
  return entry->second;
}

bool is_upcast(const Setup& setup, const Phase& phase) {
  return phase.upcast && setup.precision == Precision::fp16;
}

BoundGraph bind_phase(const Setup& setup, const PreparedGraphs& graphs, std::size_t phase,
                      const Sizes& sizes) {
  const bool fp32 = setup.engine->ggml || is_upcast(setup, setup.model->phases[phase]);
  const Bytes element = fp32                      ? Bytes(4)
                        : setup.mixed_precision() ? Bytes(2)
                                                  : weight_element(setup.precision);
  return {graphs[phase], sizes, element, setup.cache_element};
}

}  // namespace gpuplan
