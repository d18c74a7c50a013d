"""Puts a measured run into each peer's terms. None means that the peer cannot describe the run."""

import json
from pathlib import Path
from typing import Any

Row = dict[str, str]
Json = dict[str, Any]

SERVERS = {"vllm", "sglang", "trtllm"}
GIB = 2**30


def count(row: Row, column: str) -> int:
    return int(row[column] or 1)


def half_precision_tflops(gpu: Json) -> float:
    return float(gpu["flops"].get("fp16", gpu["flops"]["fp32"])) / 1e12


def for_llmfit(row: Row, gpu: Json, _models: Path) -> Json | None:
    """One llama.cpp sequence on one GPU: a hardware profile has no GPU count."""
    if (row["engine"], row["batch"], row["gpus"]) != ("llama.cpp", "1", "1"):
        return None
    return {
        "model": row["model"],
        "phase": "prefill" if row["metric"] == "prefill_tokens_per_s" else "decode",
        "quant": row["quant"].upper() or "F16",
        "context": int(row["prompt"]) + int(row["output"]),
        "hardware": {
            # Only a unified profile states the GPU's memory. Others take this machine's.
            "unified_memory": True,
            "total_ram_gb": gpu["memory_bytes"] / GIB,
            "gpu_memory_bandwidth_gbps": gpu["bandwidth_bytes_per_s"] / 1e9,
            "gpu_compute_tflops_fp16": half_precision_tflops(gpu),
        },
    }


LLM_ANALYSIS_GPUS = {
    "a100-sxm-40gb": "a100-sxm-40gb",
    "a100-sxm-80gb": "a100-sxm-80gb",
    "h100-sxm": "h100-sxm-80gb",
}
LLM_ANALYSIS_DTYPES = {
    "": "w16a16e16",
    "int8": "w8a16e16",
    "awq": "w4a16e16",
    "gptq": "w4a16e16",
    "nf4": "w4a16e16",
}
# What its README suggests for inference. The defaults of 1 give a lower bound.
LLM_ANALYSIS_EFFICIENCY = {"flops_efficiency": 0.7, "hbm_memory_efficiency": 0.9}


def llm_analysis_model(config: Json) -> Json | None:
    """Its own importer cannot read recent configs, and takes every MLP as four times the width."""
    if any("experts" in key for key in config):
        return None
    width, heads = config["hidden_size"], config["num_attention_heads"]
    kv_heads = config.get("num_key_value_heads") or config.get("num_kv_heads")
    return {
        "name": config["model_type"],
        "num_layers": config["num_hidden_layers"],
        "n_head": heads,
        "hidden_dim": width,
        "vocab_size": config["vocab_size"],
        "num_key_value_heads": kv_heads or (1 if config.get("multi_query") else heads),
        # It counts two matrices in an MLP, and a gated one has three.
        "expansion_ratio": 4
        if config["model_type"] == "falcon"
        else 1.5 * config["intermediate_size"] / width,
    }


def llm_analysis_gpu(gpu: Json) -> Json:
    return {
        "name": gpu["id"],
        "mem_per_GPU_in_GB": gpu["memory_bytes"] / GIB,
        "hbm_bandwidth_in_GB_per_sec": gpu["bandwidth_bytes_per_s"] / 1e9,
        "peak_fp16_TFLOPS": half_precision_tflops(gpu),
        # Required, but idle on one GPU.
        "intra_node_bandwidth_in_GB_per_sec": 32,
        "intra_node_min_message_latency": 8e-6,
    }


def for_llm_analysis(row: Row, gpu: Json, models: Path) -> Json | None:
    """A fixed batch of a dense model in 16 bits or with integer weights. It has no FP8, GGUF or queue."""
    if (
        row["engine"] not in SERVERS | {"pytorch", "pytorch-compile"}
        or not row["batch"].isdigit()
        or row["quant"] not in LLM_ANALYSIS_DTYPES
        or row["dtype"] not in {"", "fp16", "bf16"}
        or row["gpus"] != (row["tp"] or "1")
        or (row["gpu"] not in LLM_ANALYSIS_GPUS and row["gpus"] != "1")
    ):
        return None
    model = llm_analysis_model(json.loads((models / row["model"] / "config.json").read_text()))
    return model and {
        "model": model,
        "gpu": LLM_ANALYSIS_GPUS.get(row["gpu"]) or llm_analysis_gpu(gpu),
        "dtype": LLM_ANALYSIS_DTYPES[row["quant"]],
        "tp": count(row, "tp"),
        "efficiency": LLM_ANALYSIS_EFFICIENCY,
        "workload": {
            "batch_size_per_gpu": int(row["batch"]),
            "seq_len": int(row["prompt"]),
            "num_tokens_to_generate": int(row["output"]),
        },
    }


AICONFIGURATOR_SYSTEMS = {
    "a100-sxm-80gb": "a100_sxm",
    "b200": "b200_sxm",
    "b300": "b300_sxm",
    "h100-sxm": "h100_sxm",
    "h200-sxm": "h200_sxm",
}
# Its README asks for the quantised checkpoint's id, from which it infers each kernel's precision.
AICONFIGURATOR_CHECKPOINTS = {
    ("meta-llama/Llama-3.1-70B", "fp8"): "nvidia/Llama-3.1-70B-Instruct-FP8",
    ("MiniMaxAI/MiniMax-M2.5", "fp8"): "MiniMaxAI/MiniMax-M2.5",
    ("MiniMaxAI/MiniMax-M2.5", "nvfp4"): "nvidia/MiniMax-M2.5-NVFP4",
    ("openai/gpt-oss-120b", "mxfp4"): "openai/gpt-oss-120b",
    ("Qwen/Qwen3-235B-A22B", "fp8"): "Qwen/Qwen3-235B-A22B-FP8",
    ("Qwen/Qwen3-235B-A22B", "nvfp4"): "nvidia/Qwen3-235B-A22B-NVFP4",
}
AICONFIGURATOR_QUANTS = {"fp8": "fp8", "nvfp4": "nvfp4", "awq": "int4_wo"}


def for_aiconfigurator(row: Row, _gpu: Json, _models: Path) -> Json | None:
    """A server at a stated concurrency, or a fixed batch, on a system that it has measured."""
    batch = row["clients"] or row["batch"]
    if row["engine"] not in SERVERS or row["gpu"] not in AICONFIGURATOR_SYSTEMS or not batch.isdigit():
        return None
    tp, pp, ep = (count(row, degree) for degree in ("tp", "pp", "ep"))
    if tp * pp != count(row, "gpus"):
        return None
    checkpoint = AICONFIGURATOR_CHECKPOINTS.get((row["model"], row["quant"]))
    question: Json = {
        "model_path": checkpoint or row["model"],
        "system_name": AICONFIGURATOR_SYSTEMS[row["gpu"]],
        "backend_name": row["engine"],
        "mode": "agg" if row["clients"] else "static",
        "batch_size": int(batch),
        "isl": int(row["prompt"]),
        "osl": int(row["output"]),
        "tp_size": tp,
        "pp_size": pp,
        "moe_tp_size": tp // ep,
        "moe_ep_size": ep,
    }
    if row["quant"] and not checkpoint:
        if row["quant"] not in AICONFIGURATOR_QUANTS:
            return None
        question["gemm_quant_mode"] = question["moe_quant_mode"] = AICONFIGURATOR_QUANTS[row["quant"]]
    if row["kv-dtype"]:
        question["kvcache_quant_mode"] = "fp8" if row["kv-dtype"] == "fp8" else "bfloat16"
    return question
