"""Times tapegrad beside PyTorch and other peers, and prints median ratios. See `make bench`."""

import argparse
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import tapegrad as tg
from lstm_jobs import LSTM_JOBS
from measure import Result, Settings, fma_peak, measure_start, measure_steps
from report import draw_chart, memory_table, peer_table, speed_table
from text_jobs import measure_embedding, measure_lora, measure_reranking
from whisper_jobs import DECODING_JOBS, SPEECH_JOBS
from workloads import SCALING, SERVERS, WORKLOADS

OTHERS: dict[str, Callable[[Settings], Result]] = {
    "start": measure_start,
    "embed": measure_embedding,
    "rerank": measure_reranking,
    "lora": measure_lora,
    **LSTM_JOBS,
    **DECODING_JOBS,
    **SPEECH_JOBS,
}

# ONNX Runtime has no such switch.
AVX2_ONLY = {
    "TAPEGRAD_ISA": "avx2",
    "TAPEGRAD_VNNI": "none",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*WORKLOADS, *OTHERS, *SCALING])
    parser.add_argument("--without", nargs="+", choices=SERVERS, default=[], help="peers to skip")
    parser.add_argument("--sst2", type=Path, help="its train.tsv [random ids of such lengths]")
    parser.add_argument("--banking77", type=Path, help="its test.csv [the demo's sample]")
    parser.add_argument(
        "--squad", type=Path, help="passages in its form [the demo's texts, joined]"
    )
    parser.add_argument("--speech", type=Path, help="a clip of English [none is transcribed]")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=tg.get_num_threads())
    parser.add_argument("--avx2", action="store_true", help="keep tapegrad and PyTorch to AVX2")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    # With CI set, OpenVINO and NNCF do not report their use.
    os.environ.update(AVX2_ONLY if args.avx2 else {}, HF_HUB_DISABLE_PROGRESS_BARS="1", CI="true")
    settings = Settings(
        args.rounds, args.threads, args.sst2, args.without, args.banking77, args.speech, args.squad
    )

    results = []
    usual = [name for name in (*WORKLOADS, *OTHERS) if args.speech or name not in SPEECH_JOBS]
    for name in args.only or usual:
        work = (WORKLOADS | SCALING).get(name)
        results.append(measure_steps(work, settings) if work else OTHERS[name](settings))
        print(
            *(show(results[-1:]) for show in (speed_table, peer_table)), sep="\n", file=sys.stderr
        )

    packages = "torch", "transformers", "onnxruntime", "openvino", "ctranslate2"
    peers = ", ".join(f"{name} {version(name)}" for name in packages)
    print(
        f"{args.threads} threads, {tg.instruction_set()}, {args.rounds} rounds, "
        f"FMA peak {fma_peak(args.threads) / 1e9:.0f} GFLOP/s; {peers}",
        speed_table(results),
        peer_table(results),
        memory_table(results),
        sep="\n\n",
    )
    if args.chart:
        draw_chart(results, args.chart)


if __name__ == "__main__":
    main()
