"""Looking into an encoder, changing it, copying it, and fine-tuning the object."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from support import tutorial_cases
from support.fixtures import (
    FAMILIES,
    LABELS,
    TEXTS,
    TINY,
    TINY_WHISPER,
    TRANSFORMERS_VALUES,
    VARIANTS,
)

import tapegrad as tg
from tapegrad import models

STORED = np.load(TRANSFORMERS_VALUES)
HEADS = [models.AutoModel] + [
    getattr(models, f"AutoModelFor{head}")
    for head in ("SequenceClassification", "TokenClassification", "QuestionAnswering", "MaskedLM")
]
INPUTS = {
    "input_ids": [[0, 0, 5, 9, 7], [6, 10, 5, 0, 0]],
    "attention_mask": [[0, 0, 1, 1, 1], [1, 1, 1, 0, 0]],
}


def classifier(folder=TINY):
    return models.AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=2, ignore_mismatched_sizes=True
    )


def weights_of(model):
    return {name: x.numpy() for name, x in model.state_dict().items()}


@pytest.mark.parametrize("family", VARIANTS)
def test_hidden_states_and_attentions_are_transformers(family):
    model = models.AutoModel.from_pretrained(VARIANTS[family])
    found = tutorial_cases.encoder_results(tg, model, tutorial_cases.takes_positions(family))
    np.testing.assert_allclose(found, STORED[f"{family}/inner"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "distilbert", "modernbert"])
@pytest.mark.parametrize("kind", HEADS)
def test_looking_inside_changes_no_output(kind, family):
    model = kind.from_pretrained(FAMILIES[family])
    plain, traced = (
        model(**INPUTS),
        model(**INPUTS, output_hidden_states=True, output_attentions=True),
    )
    np.testing.assert_allclose(traced[0].numpy(), plain[0].numpy(), atol=1e-6)
    assert plain.hidden_states is plain.attentions is None
    assert len(traced.hidden_states) == len(traced.attentions) + 1
    real = np.array(INPUTS["attention_mask"])
    np.testing.assert_allclose(traced.attentions[0][:, 0].sum(-1).numpy(), real, atol=1e-6)
    assert (traced.attentions[0][:, 0].numpy().sum(1) > 0).tolist() == (real == 1).tolist()


@pytest.mark.parametrize("checkpointing", [False, True])
def test_gradients_pass_through_hidden_states_and_from_attentions(checkpointing):
    model = classifier().to(tg.float64)
    if checkpointing:
        model.gradient_checkpointing_enable()
    embeds = tg.randn(2, 5, model.config.hidden_size, dtype=tg.float64, requires_grad=True)
    inputs = {"attention_mask": INPUTS["attention_mask"], "output_hidden_states": True}
    assert tg.gradcheck(
        lambda x: model(inputs_embeds=x, output_attentions=True, **inputs).attentions[-1][:, 0, 2],
        [embeds],
    )
    with tg.Tape() as tape:
        output = model(inputs_embeds=embeds, **inputs)
        logit = output.logits.sum()
    first, last = tape.gradient(logit, [output.hidden_states[0], output.hidden_states[-1]])
    assert (first.abs().sum(-1) > 0).long().tolist() == INPUTS["attention_mask"]
    assert (last.abs().sum(-1) > 0).nonzero().tolist() == [[0, 2], [1, 0]]


def test_the_config_can_ask_for_hidden_states_and_the_call_overrules_it():
    model = models.AutoModelForSequenceClassification.from_pretrained(
        TINY, output_hidden_states=True
    )
    assert model(**INPUTS).hidden_states is not None
    assert model(**INPUTS, output_hidden_states=False).hidden_states is None


@pytest.mark.parametrize(
    ("family", "inputs", "message"),
    [
        ("bert", {}, "either input_ids or inputs_embeds"),
        ("bert", {**INPUTS, "inputs_embeds": tg.zeros(2, 5, 3)}, "either input_ids"),
        ("bert", {"inputs_embeds": tg.zeros(2, 5, 3)}, "a width of 3"),
        ("bert", {**INPUTS, "position_ids": [[1, 2]]}, "position_ids must be"),
        ("bert", {**INPUTS, "head_mask": 1}, "unexpected keyword"),
        ("deberta", {**INPUTS, "position_ids": [[0] * 5]}, "no position embeddings"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(family, inputs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        classifier(FAMILIES[family])(**inputs)


def test_a_hook_on_the_encoder_runs_and_one_within_it_is_refused():
    model, seen = classifier(), []
    logits = model(**INPUTS).logits
    with model.bert.register_forward_hook(
        lambda module, args, output: seen.append(output[0].shape)
    ):
        assert model(**INPUTS).logits.allclose(logits, atol=1e-6)
    model(**INPUTS)
    assert seen == [(2, 5, model.config.hidden_size)]
    with pytest.raises(TypeError, match="never run"):
        model.bert.embeddings.register_forward_hook(print)


@pytest.mark.parametrize("kind", HEADS)
def test_a_deep_copy_computes_the_same_and_learns_alone(kind):
    model = kind.from_pretrained(TINY)
    next(model.parameters()).requires_grad = False
    tg.manual_seed(3)
    twin = copy.deepcopy(model)
    drawn = tg.rand(1)
    tg.manual_seed(3)
    assert drawn == tg.rand(1)
    assert twin.device == "cpu"
    assert [x.requires_grad for x in twin.parameters()] == [
        x.requires_grad for x in model.parameters()
    ]
    before = model(**INPUTS)[0].tolist()
    assert twin(**INPUTS)[0].tolist() == before
    with tg.Tape() as tape:
        loss = twin(**INPUTS)[0][1, :2].pow(3).sum()
    tape.backward(loss)
    tg.optim.SGD(twin.parameters(), lr=0.1).step()
    assert twin(**INPUTS)[0].tolist() != before
    assert model(**INPUTS)[0].tolist() == before


@pytest.mark.parametrize("family", ["bert", "modernbert"])
@pytest.mark.parametrize("kind", HEADS)
def test_a_resized_model_takes_new_tokens_and_is_saved_with_them(kind, family):
    model = kind.from_pretrained(FAMILIES[family])
    old = model.get_input_embeddings().weight.numpy()
    table = model.resize_token_embeddings(len(old) + 2).weight.numpy()
    np.testing.assert_allclose(table, [*old, old.mean(0), old.mean(0)], atol=1e-7)
    model.save_pretrained("resized")
    ids = [[5, len(old) + 1]]
    for twin in kind.from_pretrained("resized"), copy.deepcopy(model):
        assert twin.config.vocab_size == len(old) + 2
        assert twin(ids)[0].tolist() == model(ids)[0].tolist()


def test_a_config_is_loaded_alone_and_given_to_a_model():
    config = models.AutoConfig.from_pretrained(TINY, num_labels=5, hidden_dropout_prob=0.25)
    kind = models.AutoModelForSequenceClassification
    for model in (
        kind.from_config(config),
        kind.from_pretrained(TINY, config=config, ignore_mismatched_sizes=True),
    ):
        assert (model.config.num_labels, model.config.hidden_dropout_prob) == (5, 0.25)
    assert isinstance(models.AutoConfig.from_pretrained(TINY_WHISPER), models.WhisperConfig)


def test_finetune_trains_an_object_in_place_as_it_would_its_folder():
    model = classifier()
    model.save_pretrained("start")
    tg.Tokenizer(TINY).save_pretrained("start")
    tg.finetune("start", "reviews.csv", output_dir="by name", max_steps=3)
    tg.finetune(model, "reviews.csv", output_dir="by object", max_steps=3)
    np.testing.assert_equal(weights_of(model), weights_of(classifier("by name")))
    assert model.config.id2label == {0: "negative", 1: "positive"}
    assert "tapegrad-" not in "".join(
        Path("by object", x).read_text() for x in ("README.md", "config.json")
    )


@pytest.mark.parametrize("kind", [models.AutoModel, None])
def test_finetune_keeps_frozen_weights_and_takes_the_new_tokens(kind):
    model, tokenizer = kind.from_pretrained(TINY) if kind else classifier(), tg.Tokenizer(TINY)
    tokenizer.add_tokens(["superb"])
    model.resize_token_embeddings(len(tokenizer))
    getattr(model, "bert", model).encoder.layer[0].requires_grad_(False)
    before = weights_of(model)
    tg.finetune(
        model,
        texts=[*TEXTS, "superb"],
        labels=[*LABELS, "positive"],
        tokenizer=tokenizer,
        output_dir="out",
        max_steps=3,
    )
    changed = {name for name, x in weights_of(model).items() if (x != before[name]).any()}
    assert not any("layer.0." in name for name in changed)
    assert any("layer.1." in name for name in changed)
    assert tg.Tokenizer("out").tokenize("superb") == ["superb"]


def test_finetune_refuses_an_object_that_it_could_not_follow():
    class Custom(models.AutoModelForSequenceClassification):
        def forward(self, **inputs):
            return super().forward(**inputs)

    for model, options, message in [
        (Custom.from_pretrained(TINY), {}, "write a loop"),
        (tg.nn.Linear(2, 2), {}, "takes an encoder"),
        (classifier(), {"task": "masked_lm"}, "no head for"),
        (models.AutoModel(models.AutoConfig.from_pretrained(TINY)), {}, "needs a tokenizer"),
        (TINY, {"tokenizer": tg.Tokenizer(TINY)}, "has its own"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            tg.finetune(model, "reviews.csv", output_dir="out", **options)
    assert not Path("out").exists()


def finetune_with(compute_metrics, **options):
    data = (
        {"train_file": "reviews.csv", "validation_file": "reviews.csv"}
        if "texts" not in options
        else {}
    )
    return tg.finetune(
        TINY,
        output_dir="out",
        ignore_mismatched_sizes=True,
        compute_metrics=compute_metrics,
        **data,
        **options,
    )


def test_compute_metrics_sees_the_logits_and_can_choose_the_best_model():
    scores = iter([1, 3, 2, 3])

    def compute_metrics(prediction):
        logits, labels = prediction
        return {"mine": (logits.argmax(-1) == labels).mean(), "score": next(scores)}

    result = finetune_with(
        compute_metrics,
        max_steps=3,
        eval_steps=1,
        load_best_model_at_end=True,
        metric_for_best_model="score",
    )
    assert result.best_step == 2
    assert result.metrics["eval_mine"] == pytest.approx(result.metrics["eval_accuracy"])
    assert json.loads(Path("out/metrics.jsonl").read_text().splitlines()[-1])["eval_score"] == 2


@pytest.mark.parametrize(
    ("task", "texts", "labels", "shape", "label_ids"),
    [
        ("regression", ["a", "bad"], [0.5, 2], (2, 1), [0.5, 2]),
        ("multi_label", ["a", "bad"], [["x"], ["x", "y"]], (2, 2), [[1, 0], [1, 1]]),
        ("token_classification", [["a", "films"], ["bad"]], [["O", "B-x"], ["O"]], (2, 2, 2), None),
    ],
)
def test_compute_metrics_gets_transformers_shapes(task, texts, labels, shape, label_ids):
    seen = []
    data = {
        "texts": texts,
        "labels": labels,
        "validation_texts": texts,
        "validation_labels": labels,
    }
    finetune_with(lambda prediction: seen.append(prediction) or {}, task=task, max_steps=1, **data)
    ids = tg.models.AutoConfig.from_pretrained("out").label2id
    assert seen[-1].predictions.shape == shape
    assert seen[-1].label_ids.tolist() == (label_ids or [[ids["O"], ids["B-x"]], [ids["O"], -100]])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"x": float("nan")}, "not a finite number"),
        ({"<b>": 1}, "not a plain name"),
        (1, "a dict"),
        ({"x": 1}, "one of"),
    ],
)
def test_a_bad_result_of_compute_metrics_is_named_and_loses_no_step(result, message):
    with pytest.raises((TypeError, ValueError), match=message):
        finetune_with(
            lambda _: result, max_steps=2, load_best_model_at_end=True, metric_for_best_model="y"
        )
    assert list(Path("out").glob("*.h5"))
