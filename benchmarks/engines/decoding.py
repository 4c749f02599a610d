"""One step of Whisper's decoder, which continues the steps before it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engines import Engine, Step
from workloads import Batch, Workload


def tapegrad(_work: Workload, folder: Path, threads: int) -> Step:
    import tapegrad as tg

    tg.set_num_threads(threads)
    model = tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(folder)
    audio, state = tg.tensor(np.load(folder / "audio.npy")), tg.models.DecoderState()
    return lambda batch: model.decode(batch["ids"], audio, state=state, beam_idx=batch["sources"])


def transformers(work: Workload, folder: Path, threads: int, as_generate: bool = True) -> Step:
    """`generate` also reorders the audio's keys and values, though all beams have the same."""
    import torch
    from transformers import AutoModelForSpeechSeq2Seq

    torch.set_num_threads(threads)
    model = AutoModelForSpeechSeq2Seq.from_pretrained(folder, attn_implementation="sdpa")
    audio = torch.from_numpy(np.load(folder / "audio.npy")).repeat(work.rows, 1, 1)
    cache: Any = None

    def step(batch: Batch) -> Any:
        nonlocal cache
        if cache is not None and work.rows > 1:
            reordered = cache if as_generate else cache.self_attention_cache
            reordered.reorder_cache(torch.from_numpy(batch["sources"]))
        ids = torch.from_numpy(batch["ids"])
        output = model(encoder_outputs=(audio,), decoder_input_ids=ids, past_key_values=cache)
        cache = output.past_key_values
        return output.logits

    infer: Step = torch.inference_mode()(step)
    return infer


ENGINES: dict[str, Engine] = {"tapegrad": tapegrad, "transformers": transformers}
BEAM_ENGINES = ENGINES | {
    "transformers, reordering less": partial(transformers, as_generate=False),
}
