#include "model/quant_config.h"

namespace gpuplan {

Quantisation read_quantisation(const Config& config) {
  const Config block = config.child("quantization_config");
  if (block.keys().empty()) return {};
  const std::string method = lower(block.text({"quant_method"}));
  if (method == "awq" || method == "gptq") {
    const bool per_channel = block.number("group_size") == -1.0;
    return {.method = method == "awq" ? Quant::awq : Quant::gptq,
            .bits = block.optional_size({"bits", "w_bit"}, 8).value_or(4),
            .group = per_channel ? 0 : block.optional_size({"group_size", "q_group_size"}).value_or(128)};
  }
  if (block.flag("load_in_4bit", false)) {
    return {.method = Quant::nf4, .nested_scales = block.flag("bnb_4bit_use_double_quant", false)};
  }
  if (block.flag("load_in_8bit", false)) return {.method = Quant::int8};
  if (method == "fp8" || method == "fbgemm_fp8") return {.method = Quant::fp8};
  config.fail("weights quantised with " + quote(method) + " cannot be sized in this version",
              "give the unquantised model, and the nearest format with --quant");
}

}  // namespace gpuplan
