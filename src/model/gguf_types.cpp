#include "model/gguf_types.h"

#include <cmath>

namespace gpuplan {
namespace {

enum class Type { f16, q4_0, q4_1, q5_0, q5_1, q8_0, iq4_nl, q2_k, q3_k, q4_k, q5_k, q6_k, iq4_xs };

struct Packing {
  double block;
  double bytes;
  Type fallback;  // For rows that the block does not divide.
};

constexpr std::array<Packing, 13> packings{{{1, 2, Type::f16},
                                            {32, 18, Type::f16},
                                            {32, 20, Type::f16},
                                            {32, 22, Type::f16},
                                            {32, 24, Type::f16},
                                            {32, 34, Type::f16},
                                            {32, 18, Type::f16},
                                            {256, 84, Type::q4_0},
                                            {256, 110, Type::q4_0},
                                            {256, 144, Type::q5_0},
                                            {256, 176, Type::q5_1},
                                            {256, 210, Type::q8_0},
                                            {256, 136, Type::iq4_nl}}};

Bytes element_size(Type type, double row_length) {
  const Packing& packing = packings.at(static_cast<std::size_t>(type));
  if (std::fmod(row_length, packing.block) != 0) return element_size(packing.fallback, row_length);
  return Bytes(packing.bytes / packing.block);
}

Type base_type(Quant preset) {
  using enum Type;
  // In the order of the GGUF presets in Quant.
  constexpr std::array bases{q2_k, q3_k, q3_k, q3_k, q4_0, q4_1, q4_k,   q4_k,
                             q5_0, q5_1, q5_k, q5_k, q6_k, q8_0, iq4_xs, iq4_nl};
  static_assert(bases.size() + static_cast<std::size_t>(Quant::q2_k) == spellings(Quant{}).size());
  return bases.at(static_cast<std::size_t>(preset) - static_cast<std::size_t>(Quant::q2_k));
}

struct Mix {
  Quant preset;
  int layers;
  int heads_per_kv;
  bool falcon;

  Type base() const { return base_type(preset); }
  bool importance_free() const { return preset == Quant::iq4_nl || preset == Quant::iq4_xs; }
  // The first and last eighth, and every third layer between.
  bool favoured(int i) const { return i < layers / 8 || i >= 7 * layers / 8 || (i - layers / 8) % 3 == 2; }

  Type usual_value(int i) const {
    if (preset == Quant::q2_k) return heads_per_kv >= 4 ? Type::q4_k : Type::q3_k;
    if (preset == Quant::q3_k_m) return i < 2 ? Type::q5_k : Type::q4_k;
    if (preset == Quant::q3_k_l || (preset == Quant::q4_k_s && i < 4)) return Type::q5_k;
    if (importance_free() && heads_per_kv >= 4) return Type::q5_k;
    return (preset == Quant::q4_k_m || preset == Quant::q5_k_m) && favoured(i) ? Type::q6_k : base();
  }

  Type value(int i) const {
    const Type type = usual_value(i);
    const bool class_70b = layers == 80 && heads_per_kv > 1 && !falcon;
    return class_70b && (type == Type::q3_k || type == Type::q4_k) ? Type::q5_k : type;
  }

  Type falcon_down(int i) const {
    if (preset == Quant::q3_k_m) return i < layers / 16 ? Type::q5_k : favoured(i) ? Type::q4_k : Type::q3_k;
    if (preset == Quant::q4_k_m) return i < layers / 16 ? Type::q6_k : favoured(i) ? Type::q5_k : Type::q4_k;
    return preset == Quant::q3_k_l || preset == Quant::q4_k_s ? Type::q4_k : down(i);
  }

  Type down(int i) const {
    if (preset == Quant::q2_k) return Type::q3_k;
    if (preset == Quant::q3_k_m) return i < layers / 16 ? Type::q5_k : Type::q4_k;
    if (preset == Quant::q3_k_l || ((preset == Quant::q4_k_s || importance_free()) && i < layers / 8))
      return Type::q5_k;
    return (preset == Quant::q4_k_m || preset == Quant::q5_k_m) && favoured(i) ? Type::q6_k : base();
  }

  Type attention_output() const {
    if (preset == Quant::q3_k_l) return falcon ? Type::q4_k : Type::q5_k;
    if (falcon) return base();
    return preset == Quant::q2_k ? Type::q3_k : preset == Quant::q3_k_m ? Type::q4_k : base();
  }

  Type type_of(const Weight& weight, int layer) const {
    if (weight.role == Role::head || weight.tied)
      return falcon || preset == Quant::q8_0 ? Type::q8_0 : Type::q6_k;
    if (weight.role == Role::value || weight.role == Role::fused_qkv) return value(layer);
    if (weight.role == Role::mlp_out) return falcon ? falcon_down(layer) : down(layer);
    return weight.role == Role::attention_output ? attention_output() : base();
  }
};

int heads_per_kv(const Graph& graph) {
  for (const Block& block : graph.blocks) {
    for (const Op& op : block.ops) {
      if (op.kind == OpKind::attention) return op.attention.heads / op.attention.kv_heads;
    }
  }
  return 1;
}

}  // namespace

void store_as_gguf(Graph& graph, Quant preset, bool uniform, bool falcon) {
  const Mix mix{preset, graph.layers(), heads_per_kv(graph), falcon};
  for (Weight& weight : graph.weights) {
    if (weight.role == Role::convolution) continue;
    weight.quantised = weight.columns > 1 && weight.role != Role::position_embedding;
    Bytes sum;
    for (int i = 0; i < weight.count; ++i) {
      const Type type =
          uniform ? mix.base()
                  : mix.type_of(weight, graph.blocks[weight.block].numbers[static_cast<std::size_t>(i)]);
      sum += weight.quantised ? element_size(type, weight.columns) : Bytes(4);
    }
    weight.element_size = sum / weight.count;
  }
}

}  // namespace gpuplan
