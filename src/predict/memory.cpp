#include "predict/memory.h"

#include "graph/liveness.h"
#include "predict/schedule.h"
#include "predict/training_state.h"

namespace gpuplan {
namespace {

// The driver's context with the kernels loaded into it, and the collective library's buffers.
constexpr Bytes context_size = mebibytes(350);
constexpr Bytes communicator_size = mebibytes(600);
// The share of its changing tensors that a caching allocator loses to gaps even when memory is short.
constexpr double fragmented_share = 0.1;
// llama.cpp rounds each sequence's context up to this.
constexpr double ggml_context_step = 256;

Bytes process_overhead(const Setup& setup, const Gpu& gpu) {
  const bool communicates = setup.layout.tp > 1 || (setup.machine->count > 1 && setup.training) ||
                            (setup.layout.pp > 1 && setup.engine->paged());
  const bool has_context = gpu.vendor != Vendor::apple && gpu.kind != DeviceClass::cpu;
  return (has_context ? context_size : Bytes()) + (communicates ? communicator_size : Bytes());
}

Bytes language_activations(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage) {
  const Engine& engine = *setup.engine;
  const auto peak = [&](const Sizes& sizes) {
    const BoundGraph bound = bind_phase(setup, graphs, 0, sizes);
    // Python's frames keep the embeddings and the running module's input past their last use.
    return peak_live_bytes(bound, 1, stage.last) + (engine.ggml ? Bytes() : bound.residual_size() * 2);
  };
  if (engine.paged() || engine.ggml) {
    // Both reserve for their largest pass, whatever the workload is.
    const double tokens = engine.prefill_chunk.value_or(std::max(setup.context, 2048.0));
    const double logits =
        engine.ggml ? tokens : std::min(engine.max_sequences, 256.0) * 3;  // And an FP32 copy.
    return peak({.tokens = tokens, .context = std::max(setup.context, tokens), .outputs = logits});
  }
  const Bytes decoding = peak({.batch = setup.batch, .context = setup.context});
  return setup.prompt == 0 ? decoding
                           : std::max(decoding, peak(plan_prefill(setup, setup.batch, setup.prompt).sizes));
}

bool trims_windows(const Engine& engine, const Graph& graph) {
  if (engine.cache != CachePolicy::reserved) return true;
  return engine.window_cache &&
         cache_elements(graph, Cache::own, 2e9, true) > cache_elements(graph, Cache::own, 1e9, true);
}

Bytes sequence_cache(const Setup& setup, const Graph& graph, const Stage& stage, double context) {
  const Engine& engine = *setup.engine;
  if (engine.ggml) context = std::ceil(context / ggml_context_step) * ggml_context_step;
  const double share = stage.layer_share * (engine.ggml ? 1 - offloaded_share(setup) : 1);
  return (setup.cache_element * cache_elements(graph, Cache::own, context, trims_windows(engine, graph)) +
          state_size(graph)) *
         share;
}

// A paged cache takes what its budget leaves. It fits if that holds one request; the others queue.
void size_paged_cache(const Setup& setup, const Graph& graph, const Stage& stage, Footprint& footprint) {
  MemoryUse& use = footprint.use;
  const Bytes others = use.needed();
  const double fraction = setup.memory_fraction;
  if (setup.engine->fraction_of == FractionOf::weights_and_cache) {
    use.budget = std::min(use.capacity * fraction + (others - use.weights), use.capacity);
  } else if (setup.engine->fraction_of == FractionOf::free) {
    use.budget = std::min(others + (use.capacity - others) * fraction, use.capacity);
  }
  const Bytes pool = std::max(use.budget - others, Bytes());
  const Bytes reserved = sequence_cache(setup, graph, stage, setup.context);
  // Pages are taken as tokens arrive. Under a steady load, requests are on average half done.
  const double generated = setup.closed_loop || setup.saturated ? setup.output / 2 : setup.output;
  const Bytes in_use = sequence_cache(setup, graph, stage, std::max(setup.prompt + generated, 1.0));
  footprint.concurrent =
      std::clamp(std::floor(pool / in_use), 1.0, std::min(setup.batch, setup.engine->max_sequences));
  // A recurrent state is spread over the tokens of its request.
  const Bytes state = state_size(graph) * stage.layer_share;
  footprint.cache_tokens =
      std::floor(pool / (sequence_cache(setup, graph, stage, 1) - state + state / setup.context));
  use.kv_cache = std::max(reserved, std::min(reserved * setup.batch, pool));
  use.spare_cache = std::max(pool - use.kv_cache, Bytes());
}

void add_language(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage,
                  Footprint& footprint) {
  footprint.use.activations = language_activations(setup, graphs, stage);
  if (setup.engine->paged()) return size_paged_cache(setup, graphs.front(), stage, footprint);
  footprint.concurrent = setup.batch;
  footprint.use.kv_cache = sequence_cache(setup, graphs.front(), stage, setup.context) * setup.batch;
}

void add_pipeline(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage,
                  Footprint& footprint) {
  const Model& model = *setup.model;
  double batch = setup.batch;
  if (model.modality == Modality::speech) {
    batch = std::min({batch, std::ceil(setup.audio / model.window), setup.engine->max_sequences});
  }
  footprint.concurrent = batch;
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    if (!model.phases[i].runs()) continue;
    const Sizes sizes = phase_sizes(setup, model.phases[i], batch, setup.context);
    footprint.use.activations =
        std::max(footprint.use.activations, peak_live_bytes(bind_phase(setup, graphs, i, sizes)));
    footprint.use.kv_cache +=
        sequence_cache(setup, graphs[i], stage, setup.context) * sizes.batch +
        setup.cache_element *
            (cache_elements(graphs[i], Cache::encoder, setup.prompt, false) * sizes.batch / sizes.sharing);
  }
}

void add_inference(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage,
                   Footprint& footprint) {
  const double offloaded = stage.layer_share * offloaded_share(setup);
  for (const Graph& graph : graphs) {
    for (const Weight& weight : graph.weights) {
      footprint.use.weights += weight.size() * resident_share(setup, stage, weight);
      if (weight.place != Place::layers || offloaded == 0) continue;
      footprint.on_host += weight.size() * offloaded;
      if (!setup.engine->ggml)
        footprint.use.weights += weight.size() / graph.layers();  // The layer in transit.
    }
  }
  (setup.model->modality == Modality::language ? add_language : add_pipeline)(setup, graphs, stage,
                                                                              footprint);
}

void add_training(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage, int index,
                  Footprint& footprint) {
  const Layout& layout = setup.layout;
  const TrainingSetup& training = *setup.training;
  const TrainingState state = training_state(setup, graphs, stage);
  const bool gathers = layout.zero == 3 && layout.replicas > 1;
  MemoryUse& use = footprint.use;
  use.weights = state.weights * zero_share(layout, 3) + (gathers ? state.largest_unit : state.cast_weights);
  use.gradients = state.gradients * zero_share(layout, 2);
  (training.optimizer_on_host ? footprint.on_host : use.optimizer) = state.optimizer * zero_share(layout, 1);
  if (training.optimizer_on_host) footprint.on_host += state.gradients * (2 * zero_share(layout, 1));

  // One forward, one backward: a stage holds a micro-batch for each stage from itself to the last.
  const double interleaving =
      training.interleave > 1 ? 1 + (layout.pp - 1.0) / (layout.pp * training.interleave) : 1;
  const double in_flight = std::min((layout.pp - index) * interleaving, micro_batches(setup));
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    if (!setup.model->phases[i].central) continue;
    use.activations += peak_live_bytes(bind_phase(setup, graphs, i, training_sizes(setup)),
                                       stage.layer_share * in_flight, stage.last);
  }
  footprint.concurrent = training.micro_batch;
}

Footprint stage_footprint(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage, int index) {
  Footprint footprint;
  MemoryUse& use = footprint.use;
  use.capacity = stage.gpu->usable_memory();
  use.budget = use.capacity * setup.memory_fraction;
  use.overhead = process_overhead(setup, *stage.gpu);
  if (setup.training) {
    add_training(setup, graphs, stage, index, footprint);
  } else {
    add_inference(setup, graphs, stage, footprint);
  }
  if (setup.engine->caching_allocator) {
    const Bytes churned =
        use.activations + (setup.engine->cache == CachePolicy::grown ? use.kv_cache : Bytes());
    footprint.fragments = churned * fragmented_share;
    use.overhead += footprint.fragments;
    const Bytes room = std::max(use.budget - use.needed(), Bytes());
    footprint.idle = std::min(churned * setup.constants->allocator_slack, room);
  }
  return footprint;
}

}  // namespace

bool is_comfortable(const MemoryUse& use) {
  return use.needed() <= std::min(use.budget * (1 + 1e-12), use.capacity * comfortable_share);
}

Footprint measure_memory(const Setup& setup, const PreparedGraphs& graphs) {
  std::optional<Footprint> fullest;
  double concurrent = setup.batch;
  std::optional<double> cache_tokens;
  int index = 0;
  for (const Stage& stage : stages_of(setup)) {
    const Footprint footprint = stage_footprint(setup, graphs, stage, index++);
    if (!fullest || footprint.fullness() > fullest->fullness()) fullest = footprint;
    if (stage.layer_share == 0) continue;
    concurrent = std::min(concurrent, footprint.concurrent);
    if (!cache_tokens || footprint.cache_tokens < cache_tokens) cache_tokens = footprint.cache_tokens;
  }
  fullest->concurrent = concurrent;
  fullest->cache_tokens = cache_tokens;
  return *fullest;
}

}  // namespace gpuplan
