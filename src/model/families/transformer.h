// The transformer layer that text, speech and image families are described with.
#pragma once

#include "formats/config.h"
#include "graph/builder.h"

namespace gpuplan {

struct AttentionSpec {
  Attention shape;
  bool fused_qkv = false;
  bool qkv_bias = false;
  bool key_bias = true;  ///< Whisper has a bias on queries and values only.
  bool output_bias = false;
  bool rope = false;
  std::optional<OpKind> head_norm;  ///< On each head's queries and keys.
};

enum class Gating { none, separate, fused };

struct MlpSpec {
  double width = 0;
  Gating gating = Gating::none;
  bool bias = false;
};

/// In the parallel forms, attention and MLP both read the layer's input.
enum class Arrangement { sequential, parallel, parallel_one_norm };

struct LayerSpec {
  int count = 1;
  OpKind norm = OpKind::layer_norm;
  bool norm_bias = true;
  Arrangement arrangement = Arrangement::sequential;
  AttentionSpec attention;
  std::optional<AttentionSpec> cross_attention;
  std::optional<TensorId> cross_source;  ///< Absent if another phase has cached its keys and values.
  MlpSpec mlp;
};

/// Attention from `x` to `source`, with its projections.
TensorId add_attention(GraphBuilder& builder, const std::string& name, const AttentionSpec& spec, TensorId x,
                       std::optional<TensorId> source);

/// A block of `spec.count` pre-norm layers.
TensorId add_layers(GraphBuilder& builder, const std::string& name, const LayerSpec& spec, TensorId x);

/// Heads that divide `width` evenly; `config` is blamed if they do not.
Attention even_heads(const Config& config, int width, int heads);

/// A stack as BERT, CLIP and Whisper have it: biases everywhere, and a plain MLP.
LayerSpec biased_layers(Attention shape, int count, double mlp_width);

}  // namespace gpuplan
