"""The real Whisper models. TAPEGRAD_DATA names a folder whose `audio` has WAV files of speech."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support import whisper_cases
from support.fixtures import TINY_WHISPER, TRANSCRIBE
from support.programs import run

import tapegrad as tg

MODELS = ["openai/whisper-tiny", "openai/whisper-base"]
DATA = os.environ.get("TAPEGRAD_DATA")
CLIPS = sorted(Path(DATA, "audio").glob("*.wav")) if DATA else []
needs_speech = pytest.mark.skipif(not CLIPS, reason="no DATA with a folder of audio")


@pytest.fixture(autouse=True)
def online(workplace, tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)


def theirs(name):
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name)
    return model, transformers.AutoProcessor.from_pretrained(name)


def their_text(name, samples, **options):
    model, processor = theirs(name)
    whole = {"truncation": False, "padding": "longest"} if len(samples) > 30 * 16000 else {}
    inputs = processor(samples, sampling_rate=16000, return_tensors="pt", **whole)
    tokens = model.generate(**inputs, **options)
    return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


@pytest.mark.parametrize("name", MODELS)
def test_logits_with_and_without_the_state(name):
    model, processor = theirs(name)
    ours = tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(name)
    for samples in [tg.audio.read(clip) for clip in CLIPS] or [whisper_cases.sound(5)]:
        inputs = processor(samples, sampling_rate=16000, return_tensors="pt")
        ids = model.generate(**inputs, return_dict_in_generate=True).sequences[:, :60]
        with torch.no_grad():
            expected = model(**inputs, decoder_input_ids=ids).logits.numpy()

        audio = ours.encode(tg.audio.log_mel_spectrogram(samples, 16000)[None])
        logits = ours(encoder_outputs=audio, decoder_input_ids=ids.numpy()).logits
        state = tg.models.DecoderState()
        steps = [ours.decode([[token]], audio, state=state) for token in ids[0].tolist()]
        error = np.abs(logits.numpy() - expected).max()
        print(f"{name}: logits within {error:.1e}")
        assert error <= 1e-3
        assert np.array_equal(tg.cat(steps, 1), logits)


@needs_speech
@pytest.mark.parametrize("beams", [1, 5])
@pytest.mark.parametrize("name", MODELS)
def test_the_programs_transcripts(name, beams):
    expected = [their_text(name, tg.audio.read(clip), num_beams=beams) for clip in CLIPS]
    for flags in [], ["--float16_cache"]:
        result = run(TRANSCRIBE, "--model_name_or_path", name, "--num_beams", beams, *flags, *CLIPS)
        assert result.stdout.splitlines() == expected


@needs_speech
@pytest.mark.parametrize("name", MODELS)
def test_a_recording_of_several_windows(name):
    samples = np.concatenate([tg.audio.read(clip) for clip in CLIPS * 4])
    assert len(samples) > 60 * 16000
    expected = their_text(name, samples, return_timestamps=True)
    assert tg.Transcriber(name)(samples, 16000).text == expected


@pytest.mark.parametrize(
    ("name", "frozen"), [(MODELS[0], True), (MODELS[1], True), (TINY_WHISPER, False)]
)
def test_the_gradients_of_the_teacher_forced_loss(name, frozen):
    ours = whisper_cases.our_training(name, frozen=frozen)
    expected = whisper_cases.their_training(name, frozen)
    assert ours.keys() == expected.keys()
    worst = max(np.linalg.norm(ours[key] - x) / np.linalg.norm(x) for key, x in expected.items())
    print(f"{name}: gradients within {worst:.1e}, as relative L2 error")
    assert worst <= 1e-3


@needs_speech
def test_transformers_loads_what_is_saved():
    tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(MODELS[0]).save_pretrained("saved")
    tg.Tokenizer.from_pretrained(MODELS[0]).save_pretrained("saved")
    kind = transformers.AutoModelForSpeechSeq2Seq
    assert not any(kind.from_pretrained("saved", output_loading_info=True)[1].values())
    samples = tg.audio.read(CLIPS[0])
    assert their_text("saved", samples) == their_text(MODELS[0], samples)


@pytest.mark.parametrize("name", MODELS)
def test_silence_and_hiss_give_no_words(name):
    hiss = np.random.default_rng(0).normal(0, 0.003, 160_000).astype(np.float32)
    for samples in (np.zeros(160_000, np.float32), hiss):
        assert tg.Transcriber(name)(samples, 16000).text == ""


@needs_speech
@pytest.mark.parametrize("name", MODELS)
def test_speech_after_a_long_silence_is_heard_whole(name):
    transcribe, speech = tg.Transcriber(name, return_timestamps=True), tg.audio.read(CLIPS[-1])
    alone = transcribe(speech, 16000)
    late = transcribe(np.concatenate([np.zeros(60 * 16000, np.float32), speech]), 16000)
    assert late.language == alone.language
    # Its last window is padded otherwise, which moves a comma.
    assert late.text.replace(",", "") == alone.text.replace(",", "")
