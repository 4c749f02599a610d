"""Whisper: a decoding step of a large random decoder, and a real model from samples to tokens."""

from functools import partial

import numpy as np

import tapegrad as tg
from engines import decoding, transcription
from measure import BUILD, Result, Settings, take_turns
from workloads import Batch, Workload

WHISPER = "openai/whisper-base"
WIDTH = 1024
VOCABULARY = 51864


def measure_decoding(settings: Settings, beams: int, target: float) -> Result:
    """The rounds follow each other through 400 positions. Beams continue random others."""
    folder, random = BUILD / "bench/whisper-decoder", np.random.default_rng(0)
    if not (folder / "audio.npy").exists():
        config = tg.models.WhisperConfig(
            vocab_size=VOCABULARY,
            d_model=WIDTH,
            encoder_layers=0,
            encoder_attention_heads=16,
            decoder_layers=2,
            decoder_attention_heads=16,
            decoder_ffn_dim=4096,
        )
        tg.models.WhisperForConditionalGeneration(config).save_pretrained(folder)
        np.save(folder / "audio.npy", tg.randn(1, 1500, WIDTH))

    def steps(count: int) -> list[Batch]:
        ids = random.integers(0, VOCABULARY, (count, beams, 1))
        return [{"ids": one, "sources": random.integers(0, beams, beams)} for one in ids]

    return take_turns(
        Workload(
            f"Whisper, a step with {beams} beam(s)", "", None, beams, 1, (), {"float32": target}
        ),
        decoding.BEAM_ENGINES if beams > 1 else decoding.ENGINES,
        folder,
        settings,
        warm_up=[{**step, "sources": np.arange(beams)} for step in steps(8)],
        rounds=[steps(400 // settings.rounds) for _ in range(settings.rounds)],
        tolerance=1e-4,
    )


def measure_transcription(settings: Settings, beams: int) -> Result:
    """With one beam, the engines must find the same tokens."""
    if settings.speech is None:
        raise SystemExit("transcribing needs --speech")
    folder = BUILD / "bench/whisper-base"
    if not (folder / "model.safetensors").exists():
        tg.Tokenizer.from_pretrained(WHISPER).save_pretrained(folder)
        tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(WHISPER).save_pretrained(folder)
    batches: list[Batch] = [{"samples": tg.audio.read(settings.speech)[: 30 * 16000]}]
    return take_turns(
        Workload(
            f"whisper-base, a clip with {beams} beam(s)", WHISPER, None, beams, 1, (), {"int8": 1.3}
        ),
        transcription.ENGINES,
        folder,
        settings,
        warm_up=batches,
        rounds=[batches] * settings.rounds,
        tolerance=0 if beams == 1 else None,
    )


DECODING_JOBS = {
    "decode1": partial(measure_decoding, beams=1, target=1.0),
    "decode5": partial(measure_decoding, beams=5, target=1.7),
}
SPEECH_JOBS = {
    "transcribe1": partial(measure_transcription, beams=1),
    "transcribe5": partial(measure_transcription, beams=5),
}
