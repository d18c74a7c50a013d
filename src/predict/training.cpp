#include "predict/collectives.h"
#include "predict/schedule.h"
#include "predict/training_state.h"

namespace gpuplan {
namespace {

// What communication adds to the compute that it runs beside.
Timing exposed(Seconds communication, Seconds compute, const Constants& k) {
  const Seconds hidden = std::min(communication, compute);
  return Timing::on_links(communication - hidden * (1 - k.exposed_communication));
}

Timing optimizer_step(const Setup& setup, const TrainingState& state, const DeviceModel& device) {
  if (setup.training->optimizer == Optimizer::none) return {};
  const Constants& k = *setup.constants;
  const double share = zero_share(setup.layout, 1);
  const Bytes swept = (state.gradients * 2 + state.optimizer) * (share * k.optimizer_sweeps);
  if (!setup.training->optimizer_on_host) return device.run({.traffic = swept});
  // The GPUs of a node share the host's memory. Gradients go down, and new weights come up.
  const Machine& machine = *setup.machine;
  const Seconds updating =
      swept * std::min(machine.count, machine.per_node) / DeviceModel(machine.host, k).bandwidth();
  return Timing::on_host(updating) +
         Timing::on_links(host_copy_time(machine, k, state.gradients * (2 * share)));
}

}  // namespace

Sizes training_sizes(const Setup& setup) {
  const double seq = setup.training->seq;
  return {.batch = setup.training->micro_batch, .tokens = seq, .context = seq, .outputs = seq, .source = seq};
}

Figures schedule_training(const Setup& setup, const PreparedGraphs& graphs, const PassTimer& timer) {
  const Constants& k = *setup.constants;
  const Machine& machine = *setup.machine;
  const Layout& layout = setup.layout;
  const Stage stage = stages_of(setup).front();
  const DeviceModel device(*stage.gpu, k);
  const TrainingState state = training_state(setup, graphs, stage);
  const double passes = micro_batches(setup);

  Timing pass;
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    if (setup.model->phases[i].central) pass += timer.slowest_stage(i, training_sizes(setup));
  }
  // Each pass casts the weights and adds to the gradients.
  pass += device.run({.traffic = state.cast_weights * (3 * zero_share(layout, 3)) +
                                 state.gradients * (2 * zero_share(layout, 2))});

  const Group replicas{layout.replicas, layout.tp};
  const Seconds scatter = all_gather_time(machine, k, replicas, state.sent_gradients);
  const Seconds gather = all_gather_time(machine, k, replicas, state.working_weights);
  const Seconds per_pass =
      (layout.zero >= 2 ? scatter : Seconds()) + (layout.zero == 3 ? gather * 2 : Seconds());
  const Seconds per_step = layout.zero == 3 ? Seconds() : scatter * (layout.zero == 2 ? 1 : 2);

  const double bubble = (layout.pp - 1.0) / setup.training->interleave;
  const Timing step = (pass + exposed(per_pass, pass.total(), k)) * (passes + bubble) +
                      exposed(per_step, pass.total() * (2.0 / 3), k) + optimizer_step(setup, state, device);
  Figures figures{{Metric::step_s, {step}}, {Metric::samples_per_s, {step, setup.batch}}};
  if (setup.model->takes_seq())
    figures[Metric::train_tokens_per_s] = {step, setup.batch * setup.training->seq};
  if (setup.model->modality == Modality::speech)
    figures[Metric::audio_s_per_s] = {step, setup.batch * setup.model->window.value()};
  return figures;
}

}  // namespace gpuplan
