#include "predict/metrics.h"

namespace gpuplan {
namespace {

// The factor by which a time may be off either way. These are judgements, not calibrated figures.
double uncertainty(const Setup& setup, Metric metric) {
  const Gpu& gpu = setup.machine->cards.front();
  if (gpu.kind == DeviceClass::asic) return 4;
  double factor =
      setup.engine->dispatch == Dispatch::python || setup.model->modality == Modality::speech ? 1.6 : 1.35;
  if (gpu.vendor != Vendor::nvidia) factor *= 1.2;
  if (gpu.kind == DeviceClass::cpu || setup.layout.offloaded_layers > 0) factor *= 1.3;
  if (metric == Metric::ttft_s && (setup.closed_loop || setup.saturated)) factor *= 2;
  return factor;
}

Interval interval_of(const Figure& figure, double factor) {
  const double time = figure.time.total().value();
  const double shortest = std::clamp(figure.time.floor.value(), time / factor, time);
  if (figure.work) return {*figure.work / time, *figure.work / (time * factor), *figure.work / shortest};
  return {time, shortest, time * factor};
}

Bottleneck largest_term(const TimeSpent& spent) {
  const Seconds most = std::max({spent.compute, spent.memory, spent.communication, spent.host});
  if (most == spent.memory) return Bottleneck::memory_bandwidth;
  if (most == spent.compute) return Bottleneck::compute;
  return most == spent.host ? Bottleneck::host : Bottleneck::communication;
}

}  // namespace

void add_memory_metrics(const Footprint& footprint, Estimate& estimate) {
  const MemoryUse& use = footprint.use;
  // Weights, cache and optimizer state are arithmetic. The rest depends on kernels and the allocator.
  const auto around = [](Bytes value, Bytes unsure) {
    return Interval{value.value(), (value - unsure * 0.5).value(), (value + unsure).value()};
  };
  const Bytes allocated = use.needed() - use.overhead + use.spare_cache;
  const Bytes unsure = use.activations + allocated * 0.02;
  estimate.metrics[Metric::peak_allocated_bytes] = around(allocated, unsure);
  estimate.metrics[Metric::peak_reserved_bytes] =
      around(allocated + footprint.fragments + footprint.idle, unsure + footprint.fragments + footprint.idle);
  estimate.metrics[Metric::peak_memory_bytes] =
      around(allocated + use.overhead + footprint.idle, unsure + use.overhead + footprint.idle);
  if (footprint.cache_tokens && footprint.fits()) {
    const double tokens = *footprint.cache_tokens;
    const double doubt = (use.activations + use.overhead) / (use.kv_cache + use.spare_cache);
    estimate.metrics[Metric::kv_capacity_tokens] = {tokens, std::floor(tokens * std::max(1 - doubt, 0.0)),
                                                    std::floor(tokens * (1 + 0.5 * doubt))};
  }
}

void add_speed_metrics(const Setup& setup, const Figures& figures, Estimate& estimate) {
  for (const auto& [metric, figure] : figures)
    estimate.metrics[metric] = interval_of(figure, uncertainty(setup, metric));
  estimate.time = figures.at(setup.training ? Metric::step_s : Metric::latency_s).time.spent;
  estimate.bottleneck = largest_term(estimate.time);
}

void add_job_metric(const Workload& workload, Seconds loading, Estimate& estimate) {
  const Metric token_rate = workload.training() ? Metric::train_tokens_per_s
                            : workload.output == 0 || !estimate.value(Metric::tpot_s)
                                ? Metric::prefill_tokens_per_s
                                : Metric::output_tokens_per_s;
  const Metric metric = workload.tokens    ? token_rate
                        : workload.samples ? Metric::samples_per_s
                                           : Metric::audio_s_per_s;
  const auto rate = estimate.metrics.find(metric);
  if (!workload.whole_job() || rate == estimate.metrics.end()) return;

  double work =
      workload.tokens.value_or(workload.samples.value_or(hours(workload.audio_hours.value_or(0)).value()));
  work *= workload.epochs.value_or(1);
  if (metric == Metric::prefill_tokens_per_s)
    work /= estimate.layout.replicas;  // That rate is one replica's.
  const Interval& once = estimate.metrics.at(workload.training() ? Metric::step_s : Metric::latency_s);
  const auto finish = [&](double speed, double least) {
    return loading.value() + std::max(work / speed, least);
  };
  estimate.metrics[Metric::job_s] = {finish(rate->second.value, once.value),
                                     finish(rate->second.high, once.low),
                                     finish(rate->second.low, once.high)};
}

}  // namespace gpuplan
