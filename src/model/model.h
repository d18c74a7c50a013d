// A model is phases, each a graph with a rule for how often it runs. Nothing past this type knows a family.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "workload/workload.h"

namespace gpuplan {

/// An `encoder` makes one pass over each sample, be it text or a picture. `seq2seq` reads text, then writes.
enum class Modality { language, image, speech, encoder, seq2seq };
constexpr auto spellings(Modality) { return words("language", "image", "speech", "encoder", "seq2seq"); }

/// `never` is loaded and not run, such as a VAE's encoder in text-to-image.
enum class Cadence { once, per_step, per_token, never };

struct Phase {
  std::string component;
  Graph graph;
  Cadence cadence = Cadence::once;
  bool guided = false;  ///< Runs on a doubled batch under classifier-free guidance.
  bool central = true;  ///< What fine-tuning trains and quantisation shrinks.
  bool upcast = false;  ///< Overflows in FP16, so it runs in FP32 then.
};

struct Quantisation {
  Quant method = Quant::none;
  int bits = 4;               ///< Of AWQ and GPTQ.
  int group = 128;            ///< Inputs that share a scale; 0 is all of them.
  bool nested_scales = true;  ///< NF4's double quantisation.

  friend auto operator<=>(const Quantisation&, const Quantisation&) = default;
};

struct Model {
  std::string name;
  std::string family;
  std::string source;
  Modality modality = Modality::language;
  std::vector<Phase> phases;

  bool saved_as_fp16 = false;
  Quantisation quantisation;
  std::optional<double> positions;  ///< The longest sequence that it was made for.
  double image_size = 0;            ///< Pixels a side that it was made for.
  double latent_scale = 1;          ///< Pixels a side per latent position.
  Seconds window;                   ///< Audio per encoder pass.

  double parameters() const;
  /// Of a language model, its only one: the graph that is split and offloaded.
  const Graph& main_graph() const { return phases.front().graph; }
};

}  // namespace gpuplan
