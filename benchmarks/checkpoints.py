#!/usr/bin/env python3
"""Times `PROGRAM inspect` on sparse sharded checkpoints, and exits 1 if a target is missed.

Needs GNU time, and a temporary folder on a file system that has sparse files.
"""

import argparse
import json
import math
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

MOST_SECONDS = 0.5
MOST_MEGABYTES = 100
SCALE = 10
# Timings of one input differ by about this much between runs. Quadratic work would show as 10.
TIMING_NOISE = 1.25
RUNS = 7

SHARD_BYTES = 5 * 10**9
BF16_BYTES = 2
HEAD_SIZE = 128
KV_HEADS = 8
VOCABULARY = 128_256

Tensor = tuple[str, list[int]]


@dataclass(frozen=True)
class Decoder:
    """A Llama, or with experts a Mixtral."""

    name: str
    layers: int
    width: int
    mlp_width: int
    experts: int = 0

    def config(self) -> dict[str, object]:
        family = "Mixtral" if self.experts else "Llama"
        config: dict[str, object] = {
            "architectures": [f"{family}ForCausalLM"],
            "model_type": family.lower(),
            "hidden_size": self.width,
            "intermediate_size": self.mlp_width,
            "num_hidden_layers": self.layers,
            "num_attention_heads": self.width // HEAD_SIZE,
            "num_key_value_heads": KV_HEADS,
            "max_position_embeddings": 32_768,
            "vocab_size": VOCABULARY,
            "tie_word_embeddings": False,
            "torch_dtype": "bfloat16",
        }
        if self.experts:
            config |= {"num_local_experts": self.experts, "num_experts_per_tok": 2}
        return config

    def layer(self) -> Iterator[Tensor]:
        up, down = [self.mlp_width, self.width], [self.width, self.mlp_width]
        for norm in "input_layernorm", "post_attention_layernorm":
            yield norm, [self.width]
        for matrix in "qkvo":
            rows = KV_HEADS * HEAD_SIZE if matrix in "kv" else self.width
            yield f"self_attn.{matrix}_proj", [rows, self.width]
        if not self.experts:
            yield from (("mlp.gate_proj", up), ("mlp.up_proj", up), ("mlp.down_proj", down))
            return
        yield "block_sparse_moe.gate", [self.experts, self.width]
        for expert in range(self.experts):
            for matrix, shape in ("w1", up), ("w2", down), ("w3", up):
                yield f"block_sparse_moe.experts.{expert}.{matrix}", shape

    def tensors(self) -> Iterator[Tensor]:
        yield "model.embed_tokens.weight", [VOCABULARY, self.width]
        for index in range(self.layers):
            for name, shape in self.layer():
                yield f"model.layers.{index}.{name}.weight", shape
        yield "model.norm.weight", [self.width]
        yield "lm_head.weight", [VOCABULARY, self.width]


@dataclass(frozen=True)
class Result:
    tensors: int
    gigabytes: float
    seconds: float
    megabytes: float


def write_checkpoint(model: Decoder, folder: Path) -> tuple[int, int]:
    """Returns the number of tensors, and their bytes."""
    headers: list[dict[str, object]] = [{}]
    sizes = [0]
    for name, shape in model.tensors():
        size = BF16_BYTES * math.prod(shape)
        if sizes[-1] + size > SHARD_BYTES:
            headers.append({})
            sizes.append(0)
        headers[-1][name] = {"dtype": "BF16", "shape": shape, "data_offsets": [sizes[-1], sizes[-1] + size]}
        sizes[-1] += size

    weight_map: dict[str, str] = {}
    for index, header in enumerate(headers):
        shard = f"model-{index + 1:05}-of-{len(headers):05}.safetensors"
        text = json.dumps(header, separators=(",", ":")).encode()
        with (folder / shard).open("wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            file.truncate(file.tell() + sizes[index])
        weight_map |= dict.fromkeys(header, shard)
    listing = {"metadata": {"total_size": sum(sizes)}, "weight_map": weight_map}
    (folder / "model.safetensors.index.json").write_text(json.dumps(listing, indent=2, sort_keys=True))
    (folder / "config.json").write_text(json.dumps(model.config()))
    return len(weight_map), sum(sizes)


def run(command: list[str]) -> str:
    """Returns what the command wrote to stderr."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stderr


def seconds_for(command: list[str]) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def measure(program: Path, model: Decoder) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        tensors, size = write_checkpoint(model, Path(folder))
        command = [str(program.resolve()), "inspect", folder, "--json"]
        # A direct child's peak would include this interpreter's, which it inherits.
        kibibytes = int(run(["/usr/bin/time", "-f", "%M", *command]).split()[-1])
        seconds = min(seconds_for(command) for _ in range(RUNS))
    return Result(tensors, size / 1e9, seconds, kibibytes * 1024 / 1e6)


def report(name: str, result: Result, target: str, met: bool) -> bool:
    print(
        f"{name:<12} {result.gigabytes:>6,.0f} GB {result.tensors:>8,} tensors {result.seconds:>6.3f} s "
        f"{result.megabytes:>4.0f} MB  {target}: {'met' if met else 'MISSED'}"
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program: Path = parser.parse_args().program
    verdicts = []
    for model in Decoder("dense", 104, 12_288, 43_008), Decoder("experts", 104, 4096, 1280, experts=128):
        base = measure(program, model)
        met = base.seconds < MOST_SECONDS and base.megabytes < MOST_MEGABYTES
        verdicts.append(report(model.name, base, f"under {MOST_SECONDS} s and {MOST_MEGABYTES} MB", met))

        large = measure(program, replace(model, layers=SCALE * model.layers))
        slower, larger = large.seconds / base.seconds, large.megabytes / base.megabytes
        target = (
            f"time x{slower:.1f} (at most {SCALE * TIMING_NOISE}), memory x{larger:.1f} (at most {SCALE})"
        )
        met = slower <= SCALE * TIMING_NOISE and larger <= SCALE
        verdicts.append(report(f"{model.name} x{SCALE}", large, target, met))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
