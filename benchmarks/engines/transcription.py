"""From English speech at 16 kHz to Whisper's tokens, with as many beams as the work has rows."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from engines import Engine, Step, in_each_precision
from workloads import Batch, Workload


def tapegrad(work: Workload, folder: Path, threads: int, precision: Any) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    model = tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(folder)

    def step(batch: Batch) -> Any:
        features = tg.audio.log_mel_spectrogram(batch["samples"], 16000)
        with tg.precision(precision):
            return model.generate(features[None], language="en", num_beams=work.rows)[0]

    return step


def transformers(work: Workload, folder: Path, threads: int) -> Step:
    import torch
    from transformers import AutoFeatureExtractor, AutoModelForSpeechSeq2Seq

    torch.set_num_threads(threads)
    extractor = AutoFeatureExtractor.from_pretrained(folder)
    model = AutoModelForSpeechSeq2Seq.from_pretrained(folder, attn_implementation="sdpa")

    def step(batch: Batch) -> Any:
        inputs = extractor(batch["samples"], sampling_rate=16000, return_tensors="pt")
        return model.generate(**inputs, language="en", num_beams=work.rows)[0]

    infer: Step = torch.inference_mode()(step)
    return infer


def ctranslate2(work: Workload, folder: Path, threads: int, precision: str = "float32") -> Step:
    """It has no front end, and borrows Transformers'."""
    from ctranslate2 import StorageView, converters, models
    from transformers import AutoFeatureExtractor

    converted = folder / "ctranslate2"
    if not converted.exists():
        converters.TransformersConverter(str(folder)).convert(str(converted))
    extractor = AutoFeatureExtractor.from_pretrained(folder)
    model = models.Whisper(str(converted), compute_type=precision, intra_threads=threads)
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    suppressed = json.loads((folder / "generation_config.json").read_text())["suppress_tokens"]

    def step(batch: Batch) -> Any:
        features = extractor(batch["samples"], sampling_rate=16000)["input_features"]
        (result,) = model.generate(
            StorageView.from_array(features),
            [prompt],
            beam_size=work.rows,
            suppress_tokens=suppressed,
        )
        return result.sequences_ids[0]

    return step


ENGINES: dict[str, Engine] = {
    **in_each_precision(tapegrad),
    "transformers": transformers,
    "ctranslate2": ctranslate2,
    "ctranslate2-int8": partial(ctranslate2, precision="int8"),
}
