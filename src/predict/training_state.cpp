#include "predict/training_state.h"

#include <cmath>

namespace gpuplan {
namespace {

// Moments have the type of the weights that they update.
Bytes optimizer_element(Optimizer optimizer, const Weight& weight, Bytes updated) {
  switch (optimizer) {
    case Optimizer::adamw:
      return updated * 2;
    case Optimizer::adamw_8bit:
      return Bytes(2 * (1 + 4.0 / 256));
    case Optimizer::adafactor:  // A sum per row and per column.
      return Bytes(4 * std::min(1 / weight.rows + 1 / weight.columns, 1.0));
    case Optimizer::none:
      return {};
    default:
      return updated;
  }
}

Bytes held_element(const Setup& setup, const Weight& weight) {
  return !weight.quantised && upcasts_unquantised(setup) ? Bytes(4) : weight.element_size;
}

// Experts that are spread over replicas have that many fewer left to be sharded among.
double unsharded(const Setup& setup, const Weight& weight, int stage_of_zero) {
  if (!weight.spread || setup.layout.zero < stage_of_zero) return 1;
  return std::max(1.0 * setup.layout.ep / setup.layout.tp, 1.0);
}

void add_trained(TrainingState& state, const Setup& setup, const Weight& weight, double elements,
                 Bytes working) {
  const bool mixed = setup.mixed_precision();
  const Optimizer optimizer = setup.training->optimizer;
  const bool master_copy = mixed && weight.element_size < Bytes(4) && optimizer != Optimizer::none;
  const Bytes gradient = mixed && setup.engine->fp32_gradients ? Bytes(4) : weight.element_size;
  const double updated = elements * unsharded(setup, weight, 1);
  state.gradients += gradient * elements * unsharded(setup, weight, 2);
  state.sent_gradients += (setup.layout.zero >= 2 ? working : gradient) * elements;
  state.optimizer +=
      optimizer_element(optimizer, weight, master_copy ? Bytes(4) : weight.element_size) * updated;
  if (master_copy) state.optimizer += Bytes(4) * updated;
}

}  // namespace

TrainingState training_state(const Setup& setup, const PreparedGraphs& graphs, const Stage& stage) {
  const bool mixed = setup.mixed_precision();
  TrainingState state;
  Bytes layers;
  double layer_count = 0;
  for (const Graph& graph : graphs) {
    layer_count += graph.layers() / 2.0 * stage.layer_share;  // The backward pass repeats each block.
    for (const Weight& weight : graph.weights) {
      const double elements = weight.elements() * resident_share(setup, stage, weight);
      const Bytes working = mixed ? std::min(weight.element_size, Bytes(2)) : weight.element_size;
      state.weights += held_element(setup, weight) * elements * unsharded(setup, weight, 3);
      state.working_weights += working * elements;
      if (working < weight.element_size) state.cast_weights += working * elements;
      if (weight.place == Place::layers) layers += working * elements;
      if (weight.trainable) add_trained(state, setup, weight, elements, working);
    }
  }
  // Embeddings and head stay gathered, with the running layer, the prefetched one, and a layer's gradient.
  state.largest_unit =
      state.working_weights - layers + layers * std::min(3 / std::max(layer_count, 1.0), 1.0);
  return state;
}

bool upcasts_unquantised(const Setup& setup) {
  const bool sharded = setup.layout.zero == 3 && setup.layout.replicas > 1;
  return setup.bitsandbytes() && !sharded && setup.engine->kernels == Kernels::eager &&
         setup.precision != Precision::fp32 && setup.precision != Precision::tf32;
}

double micro_batches(const Setup& setup) {
  return std::ceil(setup.batch / (setup.layout.replicas * setup.training->micro_batch));
}

}  // namespace gpuplan
