"""Whisper against stored results of Transformers, and its folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import family_cases, whisper_cases
from support.fixtures import TINY, TINY_WHISPER, TRANSFORMERS_VALUES
from support.whisper_cases import features, sound

import tapegrad as tg

STORED = np.load(TRANSFORMERS_VALUES)
Whisper = tg.models.WhisperForConditionalGeneration


def changed(file, **keys):
    """A copy of the tiny model, with some keys of one file set."""
    path = Path(shutil.copytree(TINY_WHISPER, "changed"), file)
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))
    return "changed"


def test_the_features_are_transformers():
    np.testing.assert_allclose(features(0.7), STORED["whisper/features"], rtol=0, atol=1e-4)


def test_the_loss_logits_and_gradients_with_a_frozen_encoder():
    results = whisper_cases.our_training(TINY_WHISPER)
    assert not any(name.startswith("model.encoder") for name in results)
    found = family_cases.summary(results)
    np.testing.assert_allclose(found, STORED["whisper/training"], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("search", whisper_cases.SEARCHES)
def test_generation_finds_transformers_tokens(search):
    assert whisper_cases.our_tokens(search) == STORED[f"whisper/{search}"].tolist()


def test_a_model_learns_a_transcript_and_its_folder_then_gives_it():
    model = Whisper.from_pretrained(TINY_WHISPER).train()
    tokenizer = tg.Tokenizer.from_pretrained(TINY_WHISPER, language="German")
    model.freeze_encoder()
    optimizer = tg.optim.AdamW(model.parameters(), lr=0.02)
    labels = tokenizer(" über")["input_ids"][:, 1:]
    assert labels[0, :3].tolist() == [265, 267, 271]
    for _ in range(60):
        with tg.Tape() as tape:
            loss = model(features(1)[None], labels=labels).loss
        tape.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained("tuned")
    tokenizer.save_pretrained("tuned")
    transcript = tg.Transcriber("tuned")(sound(1), 16000)
    assert (transcript.text, transcript.language) == ("über", "de")


def test_a_state_takes_lists_and_follows_its_beams():
    model, state = Whisper.from_pretrained(TINY_WHISPER), tg.models.DecoderState()
    audio = model.encode(features(1)[None])
    model.decode([[263, 5], [263, 6]], audio, state=state)
    logits = model.decode([[7], [8]], state=state, beam_idx=[1, 1], cache_position=[2])
    whole = model(encoder_outputs=audio, decoder_input_ids=[[263, 6, 7], [263, 6, 8]]).logits
    assert logits.tolist() == whole[:, 2:].tolist()
    assert state.length == 3
    state.reset()
    assert state.length == 0


def test_segments_follow_each_other_to_the_end():
    transcript = tg.Transcriber(TINY_WHISPER, language="en")(sound(3.3), 16000)
    times = [time for start, end, _ in transcript.segments for time in (start, end)]
    assert len(transcript.segments) > 3
    assert times == sorted(times) and times[0] >= 0 and 2.3 < times[-1] <= 3.3


def test_no_samples_give_no_text():
    assert tg.Transcriber(TINY_WHISPER)(np.zeros(0), 16000).text == ""


@pytest.mark.parametrize(
    ("file", "keys", "message"),
    [
        ("config.json", {"d_model": 15}, "not a multiple of 2 heads"),
        ("config.json", {"decoder_layers": 3}, "model.decoder.layers.2"),
        ("config.json", {"tie_word_embeddings": False}, "tie_word_embeddings"),
        ("generation_config.json", {"do_sample": True}, "do_sample"),
        ("generation_config.json", {"forced_eos_token_id": 262}, "forced_eos_token_id"),
        ("generation_config.json", {"eos_token_id": 999}, "eos_token_id"),
        ("generation_config.json", {"lang_to_id": None}, "needs lang_to_id"),
        ("generation_config.json", {"language": "elvish"}, 'no language "elvish"'),
        ("preprocessor_config.json", {"sampling_rate": 8000}, "sampling_rate"),
    ],
)
def test_a_folder_that_would_be_misread_is_refused(file, keys, message):
    with pytest.raises(ValueError, match=message):
        tg.Transcriber(changed(file, **keys))


def test_the_generation_config_holds_unless_the_caller_chooses():
    folder = changed("generation_config.json", num_beams=4, forced_decoder_ids=[[1, 265], [2, 266]])
    ours, plain = Whisper.from_pretrained(folder), Whisper.from_pretrained(TINY_WHISPER)
    x, options = features(1)[None], {"language": "de", "task": "translate"}
    assert ours.generate(x) == plain.generate(x, num_beams=4, **options)
    assert ours.generate(x, num_beams=1) == plain.generate(x, **options) != ours.generate(x)


def test_what_training_lacks_is_refused_only_in_training():
    model = Whisper.from_pretrained(changed("config.json", apply_spec_augment=True))
    assert model(features(1)[None], labels=[[5]]).loss.item() > 0
    with pytest.raises(ValueError, match="apply_spec_augment"):
        model.train()(features(1)[None], labels=[[5]])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda _: tg.Transcriber(TINY), ValueError, "only whisper transcribes"),
        (lambda _: tg.Transcriber(TINY_WHISPER, language="fr"), ValueError, "it has de, en"),
        (lambda _: tg.Transcriber(TINY_WHISPER, beams=2), TypeError, "beams"),
        (lambda t: t(sound(1)), TypeError, "with their sampling_rate"),
        (lambda t: t(np.zeros((2, 99)), 16000), ValueError, "one channel of floats"),
        (lambda t: t(np.zeros(99, np.int32), 16000), ValueError, "one channel of floats"),
        (lambda t: t(np.full(999, np.nan), 16000), ValueError, "must be finite"),
        (lambda t: t(sound(1) * 32767, 16000.0), ValueError, "divide 16-bit ones"),
        (lambda _: tg.Transcriber(TINY_WHISPER, num_beams=0), ValueError, "from 1 to 1024"),
        (lambda _: tg.Transcriber(TINY_WHISPER, cache_dtype=tg.float64), ValueError, "float64"),
        (lambda _: tg.Tokenizer.from_pretrained(TINY, language="en"), ValueError, "only Whisper's"),
        (lambda t: t("missing.wav"), FileNotFoundError, "missing.wav"),
    ],
)
def test_misuse_is_refused_with_its_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call(tg.Transcriber(TINY_WHISPER))


def test_a_window_without_speech_gives_no_words_and_no_language():
    # The random model has no notion of speech, so it is made to doubt every window.
    folder = changed("generation_config.json", no_speech_threshold=0, logprob_threshold=-99)
    transcribe, rate = tg.Transcriber(folder, return_timestamps=True), whisper_cases.RATE
    hiss = np.random.default_rng(0).normal(0, 0.01, rate).astype(np.float32)
    for steady in (np.zeros(rate, np.float32), hiss, hiss[: rate // 2]):
        assert vars(transcribe(steady, rate)) == {"text": "", "language": "", "segments": []}
    assert tg.Transcriber(folder, no_speech_threshold=1)(hiss, rate).segments

    for seed in range(whisper_cases.RECORDINGS):
        swelling = sound(1, seed) * np.linspace(0, 1, rate, dtype=np.float32)
        alone = transcribe(swelling, rate)
        late = transcribe(np.concatenate([np.zeros(2 * rate, np.float32), swelling]), rate)
        assert alone.segments
        assert late.language == alone.language
        assert late.segments[0].start >= 2


def test_doubtful_words_in_a_doubtful_window_are_dropped():
    folder = changed("generation_config.json", no_speech_threshold=0, logprob_threshold=-1e-3)
    rate = whisper_cases.RATE
    swelling = sound(1) * np.linspace(0, 1, rate, dtype=np.float32)
    assert tg.Transcriber(folder)(swelling, rate).segments == []
    assert tg.Transcriber(folder, no_speech_threshold=1)(swelling, rate).segments


def test_a_text_that_outgrows_the_decoder_goes_on_in_another_window():
    folder, rate = changed("generation_config.json", max_length=9), whisper_cases.RATE
    assert len(Whisper.from_pretrained(folder).generate(features(1)[None])[0]) == 9
    timed = tg.Transcriber(folder, return_timestamps=True)(sound(1), rate)
    assert tg.Transcriber(folder)(sound(1), rate) == timed
    assert tg.Transcriber(folder, max_new_tokens=9)(sound(1), rate) != timed
