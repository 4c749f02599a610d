"""The same work for our Whisper and for Transformers', which is imported only when it is asked."""

import wave

import numpy as np
from support.fixtures import TINY_WHISPER

import tapegrad as tg

RATE = 16000
# For each, the seconds of audio and the options. The tiny model's window is one second.
SEARCHES = {
    "greedy": (1, {}),
    "german": (1, {"language": "german", "task": "translate", "max_new_tokens": 9}),
    "beams": (1, {"num_beams": 4}),
    "timed": (1, {"return_timestamps": True}),
    "long": (3.3, {"return_timestamps": True, "language": "en"}),
    "long beams": (3.3, {"return_timestamps": True, "language": "en", "num_beams": 3}),
}
RECORDINGS = 6


def sound(seconds, seed=0, rate=RATE):
    """Tones that glide and swell, all below 7 kHz."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    pitches, speeds = random.uniform(100, 6000, (6, 1)), random.uniform(2, 20, (6, 1))
    tones = np.sin(2 * np.pi * pitches * (time + 0.05 * np.sin(speeds * time) / speeds))
    return (tones * np.sin(speeds * time) ** 4).mean(0).astype(np.float32)


def write_wav(path, samples, rate=RATE, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32768).astype("<i2").repeat(channels).tobytes())


def features(seconds, seed=0, bins=8, window=100):
    return tg.audio.log_mel_spectrogram(
        sound(seconds, seed), RATE, num_mel_bins=bins, min_frames=window
    )


def their_features():
    import transformers

    extractor = transformers.AutoFeatureExtractor.from_pretrained(TINY_WHISPER)
    return extractor(sound(0.7), sampling_rate=RATE)["input_features"][0]


def _batch(config):
    shape = config.num_mel_bins, 2 * config.max_source_positions
    labels = np.array([[264, 267, 5, 9, 9, 200, 262], [265, 266, 77, 262, -100, -100, -100]])
    return np.stack([features(0.9, seed, *shape) for seed in (1, 2)]), labels


def our_training(folder, device="cpu", frozen=True):
    """The loss, the logits and every gradient."""
    model = tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(folder).to(device).train()
    if frozen:
        model.freeze_encoder()
    inputs, labels = _batch(model.config)
    with tg.Tape() as tape:
        output = model(inputs, labels=labels)
    tape.backward(output.loss)
    results = {name: x.grad.numpy() for name, x in model.named_parameters() if x.grad is not None}
    return results | {"loss": output.loss.numpy(), "logits": output.logits.numpy()}


def their_training(folder, frozen=True):
    import torch
    import transformers

    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(folder).train()
    model.model.encoder.embed_positions.requires_grad_(False)
    if frozen:
        model.freeze_encoder()
    inputs, labels = map(torch.from_numpy, _batch(model.config))
    output = model(inputs, labels=labels)
    output.loss.backward()
    results = {name: x.grad for name, x in model.named_parameters() if x.grad is not None}
    results |= {"loss": output.loss, "logits": output.logits}
    return {name: x.detach().numpy() for name, x in results.items()}


def our_tokens(search):
    """Those of each recording in turn, with -1 after each."""
    model = tg.models.AutoModelForSpeechSeq2Seq.from_pretrained(TINY_WHISPER)
    seconds, options = SEARCHES[search]
    rows = model.generate([features(seconds, seed) for seed in range(RECORDINGS)], **options)
    return [token for row in rows for token in [*row, -1]]


def their_tokens(search):
    import torch
    import transformers

    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(TINY_WHISPER)
    seconds, options = SEARCHES[search]
    # Without timestamps it would still seek to the stray ones of a random model. One call does not,
    # but keeps the prompt and the end token.
    once = "return_timestamps" not in options
    tokens = []
    for seed in range(RECORDINGS):
        inputs = torch.from_numpy(features(seconds, seed))[None]
        row = model.generate(inputs, force_unique_generate_call=once, **options)[0].tolist()
        tokens += [x for x in row[4 * once :] if x != model.config.eos_token_id] + [-1]
    return tokens
