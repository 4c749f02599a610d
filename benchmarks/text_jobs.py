"""Work that starts from text: embedding, reranking, and fine-tuning with and without LoRA."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import tapegrad as tg
from engines import embedding, reranking
from measure import BUILD, Result, Settings, take_turns
from workloads import BASE, MINI, RERANKER, Workload

SAMPLE = Path(__file__).parents[1] / "examples/bert_finetune/sample/train.csv"

# The first step also creates the optimizer's state, and is not timed. Nothing is saved.
FINETUNING = """
import json, os, re, sys, tapegrad as tg
seconds = []
def note(report):
    seconds.append(report.seconds)
    if report.step == 4:
        peak = int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]) * 1024
        stats = tg.memory_stats()
        arena = stats.arena_bytes / stats.peak_live_bytes
        print(json.dumps([sum(seconds[1:]) / 3, peak, arena]), flush=True)
        os._exit(0)
tg.set_num_threads(int(sys.argv[1]))
options = json.loads(sys.argv[2])
tg.finetune(**options, precision="int16", per_device_train_batch_size=32, callback=note)
"""


def measure_embedding(settings: Settings) -> Result:
    """A turn embeds every text, with its tokenizing."""
    with (settings.banking77 or SAMPLE).open(encoding="utf-8", newline="") as file:
        texts = np.array([row["text"] for row in csv.DictReader(file)])
    work = Workload(f"embedding {len(texts)} texts, MiniLM-L6", MINI, None, 0, 0, (), {"int8": 1.3})
    folder = BUILD / "bench/embedder"
    if not folder.exists():
        tg.models.AutoModel.from_pretrained(MINI).save_pretrained(folder)
        tg.Tokenizer(MINI).save_pretrained(folder)
        np.save(folder / "calibration.npy", tg.Tokenizer(MINI)(texts[::10].tolist())["input_ids"])
    return take_turns(
        work,
        embedding.ENGINES,
        folder,
        settings,
        warm_up=[{"texts": texts[:256]}],
        rounds=[[{"texts": texts}]] * settings.rounds,
        tolerance=1e-4,
    )


def _questions_and_passages(squad: Path | None) -> list[tuple[str, str]]:
    if squad:
        articles = json.loads(squad.read_text(encoding="utf-8"))["data"]
        paragraphs = [one for article in articles for one in article["paragraphs"]]
        return [(one["qas"][0]["question"], one["context"]) for one in paragraphs]
    with SAMPLE.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    return [(text, " ".join(texts[i : i + 3 + i % 8])) for i, text in enumerate(texts)]


def measure_reranking(settings: Settings) -> Result:
    """A turn scores 100 passages for one query, with their tokenizing."""
    pairs = _questions_and_passages(settings.squad)
    work = Workload("reranking 100 passages, MiniLM-L6", RERANKER, None, 0, 0, (), {"int8": 1.3})
    folder = BUILD / "bench/reranker"
    if not folder.exists():
        model = tg.models.AutoModelForSequenceClassification.from_pretrained(RERANKER)
        model.save_pretrained(folder)
        tokenizer = tg.Tokenizer(RERANKER)
        tokenizer.save_pretrained(folder)
        queries, others = zip(*pairs[100:164], strict=True)
        np.save(folder / "calibration.npy", tokenizer(queries, others, 512)["input_ids"])
    passages = np.array([passage for _, passage in pairs[:100]])
    turns = [
        [{"query": np.array(query), "passages": passages}]
        for query, _ in pairs[:: 100 // settings.rounds]
    ]
    return take_turns(
        work,
        reranking.ENGINES,
        folder,
        settings,
        warm_up=turns[-1],
        rounds=turns[: settings.rounds],
        tolerance=1e-4,
    )


def measure_lora(settings: Settings) -> Result:
    """The peer is our own step on all weights. In a round, both see the same batches."""
    ranks = {"all weights-int16": None, "tapegrad-int16": 8}
    result = Result("BERT-base, LoRA of rank 8", {}, {name: [] for name in ranks})
    for seed in range(settings.rounds):
        for name, rank in ranks.items():
            with tempfile.TemporaryDirectory() as folder:
                options = {"model_name_or_path": BASE, "train_file": str(settings.sst2 or SAMPLE)}
                text = json.dumps(
                    {**options, "output_dir": folder, "seed": seed, "lora_rank": rank}
                )
                printed = subprocess.check_output(
                    [sys.executable, "-c", FINETUNING, str(settings.threads), text]
                )
            seconds, peak, result.arena_ratio = json.loads(printed)
            result.seconds[name].append(seconds)
            result.peak_bytes[name] = max(peak, result.peak_bytes.get(name, 0))
    return result
