"""Asks a peer that is a Python package. peers.py runs this under the peer's own interpreter.

Usage: peer_worker.py PEER QUESTIONS.json ANSWERS.json
"""

import json
import logging
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def ask_llm_analysis(question: Json) -> Json:
    from llm_analysis import analysis, config

    gpu = question["gpu"]
    summary = analysis.LLMAnalysis(
        config.ModelConfig(**question["model"]),
        config.get_gpu_config_by_name(gpu) if isinstance(gpu, str) else config.GPUConfig(**gpu),
        config.get_dtype_config_by_name(question["dtype"]),
        config.ParallelismConfig(tp_size=question["tp"]),
        **question["efficiency"],
    ).inference(**question["workload"])
    return {"ttft_s": summary["prefill_latency"], "tpot_s": summary["decode_latency"]}


def ask_aiconfigurator(question: Json) -> Json:
    from aiconfigurator.cli.api import cli_estimate

    result = cli_estimate(**question)
    return {"ttft_s": float(result.ttft) / 1000, "tpot_s": float(result.tpot) / 1000}


def main() -> None:
    peer, questions, output = sys.argv[1:]
    ask = {"llm-analysis": ask_llm_analysis, "aiconfigurator": ask_aiconfigurator}[peer]
    logging.disable(logging.CRITICAL)
    answers = []
    for question in json.loads(Path(questions).read_text()):
        start = time.process_time()
        try:
            answer = ask(question)
        except ImportError:
            raise
        except Exception as error:  # noqa: BLE001 - The peers refuse with exceptions of many types.
            answer = {"refused": f"{type(error).__name__}: {error}"[:300]}
        answers.append(answer | {"cpu_s": time.process_time() - start})
    Path(output).write_text(json.dumps(answers))


if __name__ == "__main__":
    main()
