"""Writes small valid inputs for each fuzz target: seeds.py FOLDER fills FOLDER/TARGET/."""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def safetensors() -> Iterator[bytes]:
    for dtype, size in ("BF16", 16), ("F4", 4), ("F6_E2M3", 6):
        header = {
            "__metadata__": {"format": "pt"},
            "a": {"dtype": dtype, "shape": [2, 4], "data_offsets": [0, size]},
            "b\u00e9": {"dtype": "U8", "shape": [], "data_offsets": [size, size + 1]},
        }
        text = json.dumps(header).encode()
        yield struct.pack("<Q", len(text)) + text + bytes(size + 1)


def safetensors_index() -> Iterator[bytes]:
    index = {"metadata": {"total_size": 17}, "weight_map": {"a": "1.safetensors", "b": "x/2.safetensors"}}
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        yield json.dumps(index).encode(encoding)


def gguf_file(order: str) -> bytes:
    def pack(layout: str, *values: float) -> bytes:
        return struct.pack(order + layout, *values)

    def text(value: str) -> bytes:
        return pack("Q", len(value)) + value.encode()

    keys = [
        text("general.architecture") + pack("I", 8) + text("llama"),
        text("general.alignment") + pack("II", 4, 32),
        text("split.count") + pack("IH", 2, 1),
        text("epsilon") + pack("If", 6, 1e-5),
        text("heads") + pack("IIQ2i", 9, 5, 2, 8, 4),
        text("tokens") + pack("IIQ", 9, 8, 2) + text("a") + text("bc"),
        text("nested") + pack("IIQIQB", 9, 9, 1, 0, 1, 7),
    ]
    tensors = [text("a") + pack("IQIQ", 1, 8, 0, 0), text("b") + pack("I2QIQ", 2, 32, 2, 2, 32)]
    header = b"GGUF" + pack("IQQ", 3, len(tensors), len(keys)) + b"".join(keys + tensors)
    return header + bytes(-len(header) % 32 + 96)


def gguf() -> Iterator[bytes]:
    yield from map(gguf_file, "<>")


def configs_in(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        if "model_type" in value or "_class_name" in value:
            yield json.dumps(value).encode()
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from configs_in(item)


def config() -> Iterator[bytes]:
    yield from configs_in(json.loads((ROOT / "data/models/presets.json").read_bytes()))


def sniff() -> Iterator[bytes]:
    for target in safetensors, safetensors_index, gguf:
        yield from target()
    yield from (b"PK\x03\x04data.pkl", b"\x80\x02}", b"\x08\x0a\x12\x01x", b"<html>")


def main() -> None:
    for target in safetensors, safetensors_index, gguf, config, sniff:
        folder = Path(sys.argv[1], target.__name__)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
