#pragma once

#include "predict/op_time.h"
#include "predict/prepared.h"
#include "predict/stages.h"

namespace gpuplan {

/// Times passes through a set-up's graphs: the kernels, the links between stages, and the host behind them.
class PassTimer {
 public:
  PassTimer(const Setup& setup, const PreparedGraphs& graphs);

  /// From the first stage to the last, one at work at a time.
  Timing through(std::size_t phase, const Sizes& sizes) const;
  /// What sets the pace of a full pipeline.
  Timing slowest_stage(std::size_t phase, const Sizes& sizes) const;

 private:
  using ByPlace = std::array<OpTime, place_count>;

  ByPlace by_place(const BoundGraph& bound, const DeviceModel& device, Math math) const;
  Timing offloaded_layers(const BoundGraph& bound, const Timing& on_device, Math math) const;
  Timing offloaded_experts(const Op& op, const BoundGraph& bound, const Timing& on_device, Math math) const;
  Timing with_host(const OpTime& time, const Gpu& gpu) const;
  std::vector<Timing> stage_times(std::size_t phase, const Sizes& sizes) const;

  const Setup& setup_;
  const PreparedGraphs& graphs_;
  std::vector<Stage> stages_;
  std::vector<DeviceModel> devices_;  // One for each distinct card.
};

}  // namespace gpuplan
