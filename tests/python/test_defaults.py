"""The probe that starts a head, and the settings that a run chooses."""

import json
import logging
import re
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import FAMILIES, LABELS, TEXTS, TINY, WITH_A_MEAN_LAYER
from support.programs import files_in
from support.task_data import examples

import tapegrad as tg

DATA = {"texts": TEXTS, "labels": [x[:3] for x in LABELS], "ignore_mismatched_sizes": True}
PROBE_ONLY = {"learning_rate": 0, "max_steps": 1, "precision": "float32"}


def layers(folder):
    config = json.loads(Path(folder, "config.json").read_text())
    return config.get("num_hidden_layers") or config["n_layers"]


def states(folder):
    return tg.models.AutoModel.from_pretrained(folder)(**tg.Tokenizer(folder)(TEXTS))[0].numpy()


@pytest.mark.parametrize("family", WITH_A_MEAN_LAYER)
def test_the_added_layer_gives_the_normalized_mean_and_stays_so(family):
    base = FAMILIES[family]
    tg.finetune(base, **DATA, **PROBE_ONLY, head_init="mean_probe", output_dir="start")
    inputs = tg.Tokenizer(base)(TEXTS)
    mask = inputs["attention_mask"][..., None]
    mean = (states(base) * mask).sum(1) / mask.sum(1)
    expected = (mean - mean.mean(1, keepdims=True)) / mean.std(1, keepdims=True)
    np.testing.assert_allclose(states("start")[:, 0], expected, atol=0.05)

    tg.finetune(base, **DATA, output_dir="out")
    assert layers("out") == layers(base) + 1
    start, end = (tg.models.AutoModel.from_pretrained(x).state_dict() for x in ("start", "out"))
    changed = [name for name in start if (start[name].numpy() != end[name].numpy()).any()]
    assert changed
    assert not any(f"layer.{layers(base)}." in name for name in changed)


def test_the_probe_minimizes_the_regularized_loss():
    tg.finetune(TINY, **DATA, **PROBE_ONLY, output_dir="out")
    model = tg.models.AutoModelForSequenceClassification.from_pretrained("out")
    inputs = model.bert.pooled(**tg.Tokenizer(TINY)(TEXTS)).numpy()
    scale = 1 / (0.4 * np.sqrt(inputs.shape[1]))
    errors = (
        tg.Pipeline("out").predict_proba(TEXTS) - np.eye(2)[[int(x == "positive") for x in LABELS]]
    )
    gradient = errors.T @ (inputs - inputs.mean(0)) * scale
    assert np.abs(gradient).max() > 0.01
    np.testing.assert_allclose(gradient, -0.1 * model.classifier.weight.numpy() / scale, atol=3e-3)


def test_a_probe_finds_the_scale_of_scores():
    scores = [1000 + 10 * (label == "positive") for label in LABELS]
    tg.finetune(
        TINY,
        texts=TEXTS * 100,
        labels=scores * 100,
        task="regression",
        **PROBE_ONLY,
        output_dir="out",
    )
    assert np.mean([x["score"] for x in tg.Pipeline("out")(TEXTS)]) == pytest.approx(
        np.mean(scores), rel=0.01
    )


def test_a_temperature_softens_predictions_but_not_the_loss():
    losses, logits = [], []
    for temperature in (1, 4):
        folder = f"out{temperature}"
        result = tg.finetune(
            TINY, **DATA, **PROBE_ONLY, head_temperature=temperature, output_dir=folder
        )
        losses.append(result.metrics["loss"])
        logits.append(np.diff(np.log(tg.Pipeline(folder).predict_proba(TEXTS))))
    assert losses[0] == pytest.approx(losses[1])
    np.testing.assert_allclose(logits[0], 4 * logits[1], atol=1e-4)


@pytest.mark.parametrize(
    "given",
    [{"learning_rate": 1e-4}, {"lora_rank": 2}, {"freeze_layers": 1}, {"head_init": "random"}],
)
def test_a_recipe_keeps_the_models_layers(given):
    tg.finetune(TINY, **DATA, **given, output_dir="out")
    assert layers("out") == layers(TINY)


def test_the_layer_goes_with_its_head():
    tg.finetune(TINY, **DATA, output_dir="first")
    tg.finetune("first", **DATA, output_dir="more")
    tg.finetune("first", **DATA | {"labels": LABELS}, output_dir="other")
    tg.finetune(
        "first", **examples("token_classification"), task="token_classification", output_dir="tags"
    )
    assert [layers(x) - layers(TINY) for x in ("more", "other", "tags")] == [1, 1, 0]
    tagger = tg.models.AutoModelForTokenClassification.from_pretrained("first")
    assert tagger.config.num_hidden_layers == layers(TINY)


def test_the_choices_that_are_printed_repeat_the_run(caplog):
    with caplog.at_level(logging.INFO):
        tg.finetune(TINY, **DATA, output_dir="chosen")
    words = re.search(r"Chosen for this model and data: (.*)", caplog.text)[1].split()
    chosen = {
        x: y if x == "head_init" else json.loads(y)
        for x, y in zip(words[::2], words[1::2], strict=True)
    }
    assert {"learning_rate", "num_train_epochs", "warmup_ratio"} <= chosen.keys()
    tg.finetune(TINY, **DATA, **chosen, output_dir="given")
    assert files_in("chosen") == files_in("given")


@pytest.mark.parametrize("given", [{}, {"learning_rate": 1e-3, "num_train_epochs": 4}])
def test_a_resumed_run_keeps_its_choices(given):
    tg.finetune(TINY, **DATA, **given, output_dir="whole")
    tg.finetune(TINY, **DATA, **given, output_dir="parts", callback=lambda report: report.step < 3)
    with pytest.raises(ValueError, match="head_init was"):
        tg.finetune(
            TINY, **DATA, output_dir="parts", resume_from_checkpoint=True, head_init="random"
        )
    tg.finetune(TINY, **DATA, output_dir="parts", resume_from_checkpoint=True)
    assert files_in("whole")["model.safetensors"] == files_in("parts")["model.safetensors"]
