"""Training, scoring and using cross-encoders."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.fixtures import FAMILIES, TINY
from support.folders import copy_of, read_json, update_json, write_json
from support.search_data import ONE_STEP, form, judged, sentences, untrained

import tapegrad as tg


def train(source, output_dir="out", **options):
    return tg.finetune(source, task="reranking", output_dir=output_dir, **options)


def scores_of(folder, pairs):
    return np.array([one["score"] for one in tg.Pipeline(folder)(pairs)])


def published():
    """As CrossEncoder saves one that gives raw logits."""
    untrained("reranking", "trained")
    folder = copy_of(name="model")
    config = read_json("trained/config.json")
    del config["tapegrad"], config["problem_type"]
    write_json(
        folder / "config.json",
        config | {"sentence_transformers": {"activation_fn": "torch.nn.Identity"}},
    )
    (folder / "model.safetensors").write_bytes(Path("trained/model.safetensors").read_bytes())
    return folder


@pytest.mark.parametrize(
    ("name", "loss"), [("judgments", None), ("scores", None), ("scores", "binary_cross_entropy")]
)
def test_a_trained_head_is_kept_and_the_labels_choose_the_loss(name, loss):
    source, data = published(), form(name)
    logits, labels = scores_of(source, data["texts"]), np.array(data["labels"])
    is_binary = name == "judgments" or loss
    expected = np.logaddexp(0, logits) - labels * logits if is_binary else (logits - labels) ** 2
    validation = {f"validation_{key}": x for key, x in data.items()}
    metrics = train(
        source, **data, **validation, loss=loss, **ONE_STEP | {"learning_rate": 0}
    ).metrics
    assert [metrics["loss"], metrics["eval_loss"]] == pytest.approx([expected.mean()] * 2, rel=1e-5)
    assert scores_of("out", data["texts"]).tolist() == logits.tolist()
    assert tg.Pipeline("out").task == "reranking"
    assert "| Before training | After |" in Path("out/README.md").read_text()


@pytest.mark.parametrize("family", FAMILIES)
def test_every_encoder_learns_to_rank(family):
    data = judged()
    train(
        FAMILIES[family],
        **data,
        learning_rate=0.01,
        max_steps=80,
        dropout=0,
        per_device_train_batch_size=20,
    )
    reranker, (query, best) = tg.Pipeline("out"), data["texts"][5]
    passages = [passage for _, passage in data["texts"][9:4:-1]]
    ranked = reranker.rank(query, passages)
    assert ranked[0] == {"corpus_id": 4, "text": best, **reranker((query, best))[0]}
    assert 1 >= ranked[0]["score"] > 0.5 > ranked[1]["score"] >= ranked[-1]["score"] >= 0
    assert reranker.rank(query, passages, top_k=2) == ranked[:2]
    assert reranker.rank(query, []) == []


def test_metrics_are_means_over_queries():
    source, (query, other, *passages) = published(), sentences(14)
    order = [one["text"] for one in tg.Pipeline(source).rank(query, passages)]
    texts = [*((query, passage) for passage in order), (other, order[0])]
    labels = [rank in (2, 4, 11) for rank in range(1, 13)] + [False]
    scores = tg.Pipeline(source).evaluate(texts=texts, labels=labels)
    ndcg = (1 / np.log2(3) + 1 / np.log2(5)) / (1 + 1 / np.log2(3) + 1 / 2)
    expected = {"mrr@10": 1 / 2, "recall@1": 0, "recall@10": 2 / 3, "ndcg@10": ndcg}
    assert {name: 2 * scores[name] for name in expected} == pytest.approx(expected)
    alone = tg.Pipeline(source).evaluate(texts=texts[:12], labels=labels[:12])
    assert alone["average_precision"] == pytest.approx((1 / 2 + 2 / 4 + 3 / 11) / 3)


def test_a_head_of_modules_is_used_trained_and_saved():
    folder, data = Path(untrained("embedding", "model")), judged()
    weight = np.linspace(-1, 1, 16, dtype=np.float32)
    states = np.array(
        [
            tg.models.AutoModel.from_pretrained(TINY)(**tg.Tokenizer(TINY)(*pair))
            .last_hidden_state.numpy()[0]
            .mean(0)
            for pair in data["texts"]
        ]
    )
    dense = {"path": "2_Dense", "type": "sentence_transformers.models.Dense"}
    write_json(folder / "modules.json", [*read_json(folder / "modules.json"), dense])
    settings = {"out_features": 1, "bias": False, "activation_function": "torch.nn.Identity"}
    write_json(folder / "2_Dense/config.json", settings | {"module_output_name": "scores"})
    save_file({"linear.weight": weight[None]}, folder / "2_Dense/model.safetensors")
    write_json(folder / "config_sentence_transformers.json", {"model_type": "CrossEncoder"})
    update_json(folder / "config.json", tapegrad=None)
    np.testing.assert_allclose(
        scores_of(folder, data["texts"]), 1 / (1 + np.exp(-states @ weight)), atol=1e-5
    )

    validation = {f"validation_{key}": x for key, x in data.items()}
    metrics = train(folder, **data, **validation, learning_rate=0.01, max_steps=2).metrics
    assert tg.Pipeline("out").evaluate(**data)["loss"] == metrics["eval_loss"]
    assert (
        Path("out/2_Dense/model.safetensors").read_bytes()
        != (folder / "2_Dense/model.safetensors").read_bytes()
    )


@pytest.mark.parametrize("task", ["regression", "embedding", "classification"])
def test_a_reranker_can_learn_another_task(task):
    tg.finetune(
        untrained("reranking", "model"),
        **form("judgments"),
        task=task,
        output_dir="out",
        max_steps=1,
    )
    assert tg.Pipeline("out").task == task


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texts": sentences(2), "labels": [0, 1]}, "there is one text column"),
        ({**form("pairs"), "labels": [1] * 6}, 'every row has the label "1"'),
        ({**form("pairs"), "labels": range(6), "loss": "binary_cross_entropy"}, "needs 0 to 1"),
        ({**form("scores"), "loss": "cosent"}, "not for the task reranking"),
    ],
)
def test_bad_data_is_refused_before_training(options, message):
    with pytest.raises(ValueError, match=message):
        train(TINY, **options)
    assert not Path("out").exists()


def test_a_reranker_that_a_program_gives_classes_is_a_classifier():
    kind, source = tg.models.AutoModelForSequenceClassification, untrained("reranking", "model")
    kind.from_pretrained(source, num_labels=3, ignore_mismatched_sizes=True).save_pretrained("out")
    tg.Tokenizer(source).save_pretrained("out")
    assert tg.Pipeline("out").task == "classification"


def test_a_classifier_cannot_rank():
    with pytest.raises(ValueError, match="gives one score"):
        tg.Pipeline(TINY).rank("a", ["b"])
