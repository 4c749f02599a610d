"""Training and scoring embedding models. tests/parity compares each loss with its original."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.fixtures import FAMILIES, PROGRAM, TINY
from support.folders import read_json, sentence_model, write_json
from support.programs import files_in, peak_memory, run
from support.search_data import (
    ONE_STEP,
    RATE,
    form,
    rows_of,
    sentences,
    untrained,
    weights_of,
    with_prompts,
)

import tapegrad as tg

A, B, C, D, E = sentences(5)


def train(source=TINY, output_dir="out", **options):
    return tg.finetune(source, task="embedding", output_dir=output_dir, **options)


def first_loss(source=TINY, **options):
    return train(source, overwrite_output_dir=True, **ONE_STEP, **options).metrics["loss"]


def logits(anchor, candidates, source=TINY, prompts=(None, None), **options):
    embedder = tg.Embedder(source, normalize_embeddings=True, **options)
    return 20 * embedder(candidates, prompt=prompts[1]) @ embedder(anchor, prompt=prompts[0])[0]


def choosing(*choices, **options):
    """The mean cross-entropy. Each choice is an anchor, its positive, and its negatives."""
    rows = [logits(anchor, candidates, **options).astype(float) for anchor, *candidates in choices]
    return pytest.approx(np.mean([np.logaddexp.reduce(x) - x[0] for x in rows]), rel=1e-4)


@pytest.mark.parametrize(
    ("data", "choices"),
    [
        ({"texts": [(A, B), (C, D)]}, [(A, B, D), (C, D, B)]),
        ({"texts": [(A, B, E), (C, D)]}, [(A, B, D, E), (C, D, B, E)]),
        # A positive twice, an anchor twice, an anchor among the positives, and a false negative.
        ({"texts": [(A, B), (C, B), (D, E)]}, [(A, B, E), (C, B, E), (D, E, B, B)]),
        ({"texts": [(A, B), (A, C), (D, E)]}, [(A, B, E), (A, C, E), (D, E, B, C)]),
        ({"texts": [(A, B), (C, A)]}, [(A, B), (C, A, B)]),
        ({"texts": [(A, B, B, C)]}, [(A, B, C)]),
        (
            {"texts": [A, B, C, D, E], "labels": [1, 1, 2, 2, 3]},
            [
                (A, B, C, D, E),
                (B, A, C, D, E),
                (C, D, A, B, E),
                (D, C, A, B, E),
                (E, E, A, B, C, D),
            ],
        ),
    ],
)
def test_an_anchors_negatives_are_the_texts_not_known_to_be_like_it(data, choices):
    assert first_loss(**data) == choosing(*choices)


def test_scored_pairs_get_cosent():
    a, b, c = (logits(x, [y])[0] for x, y in [(A, B), (C, D), (A, E)])
    expected = math.log(1 + math.exp(a - b) + math.exp(c - b))
    loss = first_loss(texts=[(A, B), (C, D), (A, E)], labels=[1, 4.5, 1])
    assert loss == pytest.approx(expected, rel=1e-4)


def test_matryoshka_adds_up_the_prefixes_and_scores_each():
    parts = [choosing((A, B, D), (C, D, B), truncate_dim=size).expected for size in (16, 4)]
    assert first_loss(texts=[(A, B), (C, D)], matryoshka_dims="16,4") == pytest.approx(
        sum(parts), rel=1e-4
    )
    scores = tg.Pipeline("out", matryoshka_dims=[16, 4]).evaluate(**form("pairs", 30))
    assert scores["ndcg@10_dim16"] == scores["ndcg@10"] != scores["ndcg@10_dim4"]


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize(
    ("options", "prompts", "default"),
    [
        ({}, ("very ", "a the "), ""),
        ({"prompt": "was "}, ("was ", "was "), "was "),
        ({"prompt_name": "query"}, ("very ", "very "), "very "),
        ({"document_prompt": ""}, ("very ", ""), ""),
    ],
)
def test_prompts_are_trained_with_and_saved(include_prompt, options, prompts, default):
    source = with_prompts("model", include_prompt, query="very ", passage="a the ")
    loss = first_loss(source, texts=[(A, B), (C, D)], **options)
    assert loss == choosing((A, B, D), (C, D, B), source=source, prompts=prompts)
    given = dict(zip(["query_prompt", "document_prompt"], prompts, strict=True))
    assert tg.Pipeline("out").evaluate(**form("pairs")) == tg.Pipeline("out", **given).evaluate(
        **form("pairs")
    )
    embedder = tg.Embedder("out")
    for name, prompt in zip(["query", "document", None], [*prompts, default], strict=True):
        np.testing.assert_array_equal(embedder(A, prompt_name=name), embedder(A, prompt=prompt))


def gradient(folder, **options):
    train(output_dir=folder, **ONE_STEP | options)
    before, after = weights_of(TINY), weights_of(folder)
    return np.concatenate([(before[name] - after[name]).ravel() / RATE for name in before])


@pytest.mark.parametrize("name", ["pairs", "triplets", "scores", "classes"])
def test_a_step_in_parts_has_the_gradient_of_the_whole(name):
    whole = gradient("whole", **form(name, 11), per_device_train_batch_size=12)
    split = {"per_device_train_batch_size": 3, "gradient_accumulation_steps": 4}
    parts = gradient("parts", **form(name, 11), **split, gradient_checkpointing=True)
    assert np.linalg.norm(parts - whole) <= 1e-5 * np.linalg.norm(whole)


def test_a_step_in_parts_repeats_its_dropout():
    """The gradient is that of the logged loss only if both passes drop the same elements."""
    options = form("pairs", 8) | {
        "per_device_train_batch_size": 2,
        "gradient_accumulation_steps": 4,
    }
    options |= ONE_STEP | {"dropout": 0.3, "learning_rate": 0}
    norm = train(output_dir="probe", **options).metrics["grad_norm"]
    length = 1e-3
    before = train(output_dir="moved", **options | {"learning_rate": length / norm}).metrics["loss"]
    after = train("moved", **options).metrics["loss"]
    assert before - after == pytest.approx(length * norm, rel=0.02)


def test_a_large_step_needs_the_memory_of_one_batch():
    config = tg.models.BertConfig(
        vocab_size=43,
        hidden_size=128,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=2,
    )
    tg.models.BertModel(config).save_pretrained("model")
    tg.Tokenizer(TINY).save_pretrained("model")
    rows = (f'"{a * 4}","{b * 4}"\n' for a, b in rows_of(2, 512))
    Path("pairs.csv").write_text("anchor,positive\n" + "".join(rows))
    command = "train --model_name_or_path model --train_file pairs.csv --max_steps 1"
    small, cached, plain = (
        peak_memory(
            PROGRAM,
            *f"{command} --per_device_train_batch_size {rows}".split(),
            *("--output_dir", f"out{rows}x{batches}"),
            *("--gradient_accumulation_steps", batches),
        )
        for rows, batches in [(32, 1), (32, 16), (512, 1)]
    )
    assert cached - small < (plain - small) / 10


@pytest.mark.parametrize("name", ["triplets", "scores", "classes"])
def test_resuming_gives_the_same_bits(name):
    options = form(name, 10) | {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    options |= {"max_steps": 7, "matryoshka_dims": [16, 8], "precision": "int8"}
    options |= {f"validation_{key}": x for key, x in form(name).items()}
    train(output_dir="whole", **options)
    train(**options, callback=lambda report: report.step < 4)
    train(**options, resume_from_checkpoint=True)
    for file in ("model.safetensors", "metrics.jsonl", "README.md"):
        assert files_in("out")[file] == files_in("whole")[file]


def test_large_rows_are_accumulated_to_a_step_of_32_also_after_resuming():
    options = {"texts": rows_of(30, 64), "max_steps": 2}
    split = {"per_device_train_batch_size": 16, "gradient_accumulation_steps": 2}
    train(output_dir="whole", **options, **split)
    train(**options, callback=lambda _: False)
    assert train(**options, resume_from_checkpoint=True).metrics["epoch"] == 1
    assert files_in("out")["model.safetensors"] == files_in("whole")["model.safetensors"]
    assert "| rows in a step | 32 |" in Path("out/README.md").read_text()


@pytest.mark.parametrize("family", FAMILIES)
def test_every_encoder_learns_and_reports_the_scores_before_and_after(family):
    data = form("classes", 12)
    validation = {f"validation_{key}": x for key, x in data.items()}
    before = tg.Pipeline(untrained("embedding", "before", FAMILIES[family])).evaluate(**data)
    options = {"learning_rate": 0.01, "max_steps": 40, "eval_strategy": "no", "dropout": 0}
    metrics = train(FAMILIES[family], **data, **validation, **options).metrics
    after = tg.Pipeline("out").evaluate(**data)
    assert after["ndcg@10"] == metrics["eval_ndcg@10"] > max(before["ndcg@10"], 0.95)
    line = f"| ndcg@10 | {before['ndcg@10']:.4g} | {after['ndcg@10']:.4g} |"
    assert line in Path("out/README.md").read_text()
    page = Path("out/report.html").read_text()
    assert f"<td>ndcg@10</td><td>{before['ndcg@10']:.3f}</td><td>{after['ndcg@10']:.3f}" in page


def test_texts_find_others_of_their_class_and_never_themselves():
    texts, labels = np.array(sentences(40)), np.array([i % 3 for i in range(39)] + [7])
    scores = tg.Pipeline(untrained("embedding", "model")).evaluate(texts=texts, labels=labels)
    vectors = tg.Embedder("model", normalize_embeddings=True)(texts)
    cosines = (vectors @ vectors.T - 9 * np.eye(40))[:39]  # The last has nothing to find.
    relevant = labels[:39, None] == labels
    hits = np.take_along_axis(relevant, np.argsort(-cosines)[:, :10], axis=1)
    discounts, weights = 1 / np.log2(np.arange(2, 12)), np.exp(20 * cosines.astype(float))
    expected = {
        "rows": 40,
        "accuracy@1": hits[:, 0].mean(),
        "recall@1": hits[:, 0].mean() / 12,
        "recall@10": hits.sum(1).mean() / 12,
        "mrr@10": (hits / np.arange(1, 11)).max(1).mean(),
        "ndcg@10": (hits @ discounts).mean() / discounts.sum(),
        "loss": np.log(weights.sum(1) / (weights * relevant).sum(1)).mean(),
    }
    assert scores == pytest.approx(expected, rel=1e-5)


def test_the_public_report_has_no_text_from_the_data():
    rows = [(f"{a} secret", f"{b} secret") for a, b in rows_of(2, 20)]
    train(texts=rows, validation_texts=rows, max_steps=1, report_file="full.html")
    assert "secret" in Path("full.html").read_text()
    assert not any(b"secret" in path.read_bytes() for path in Path("out").rglob("*.*"))


def test_a_querys_rows_are_held_out_together():
    rows = [
        (query, passage) for query in sentences(10) for passage in sentences(3, seed=len(query))
    ]
    train(texts=rows, validation_split=0.25, max_steps=1)
    assert "| On 6 validation rows |" in Path("out/README.md").read_text()


def test_the_folder_has_the_spelling_that_all_readers_know():
    source = sentence_model()
    write_json(source / "1_Pooling/config.json", {"pooling_mode": "cls", "embedding_dimension": 16})
    train(source, **form("pairs"), max_steps=1)
    assert [
        (one["path"], one["type"].rpartition("models.")[2]) for one in read_json("out/modules.json")
    ] == [
        ("", "Transformer"),
        ("1_Pooling", "Pooling"),
        ("2_Normalize", "Normalize"),
    ]
    pooling = read_json("out/1_Pooling/config.json")
    assert pooling["word_embedding_dimension"] == 16
    assert (pooling["pooling_mode_cls_token"], pooling["pooling_mode_mean_tokens"]) == (True, False)
    assert read_json("out/sentence_bert_config.json")["max_seq_length"] == 16


def test_an_embedding_model_is_by_default_a_base_for_a_classifier():
    tg.finetune(untrained("embedding", "model"), "reviews.csv", output_dir="out", max_steps=1)
    assert tg.Pipeline("out").task == "classification"


def test_a_dense_module_learns_and_a_finished_run_can_go_on():
    source = sentence_model()
    dense = {"path": "2_Dense", "type": "sentence_transformers.models.Dense"}
    write_json(source / "modules.json", [*read_json(source / "modules.json")[:2], dense])
    write_json(
        source / "2_Dense/config.json", {"in_features": 16, "out_features": 4, "bias": False}
    )
    weight = np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32) / 8
    save_file({"linear.weight": weight}, source / "2_Dense/model.safetensors")
    options = form("scores") | {f"validation_{key}": x for key, x in form("scores").items()}
    train(source, **options, max_steps=1)
    metrics = train(source, **options, max_steps=3, resume_from_checkpoint=True).metrics
    assert (load_file("out/2_Dense/model.safetensors")["linear.weight"] != weight).any()
    assert not any("Dense" in name for name in load_file("out/model.safetensors"))
    assert tg.Pipeline("out").evaluate(**form("scores"))["loss"] == metrics["eval_loss"]


CLEAN = [(A, B, C, E), (A, D, C, E), (C, E, B)]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        (
            "rows.tsv",
            f"id\tanchor\tpositive\tnegative_1\tNegative 2\n1\t{A}\t{B}\t{C}\t{E}\n"
            f"2\t{A}\t{D}\t{C}\t{E}\n3\t{C}\t{E}\t\t{B}\n",
            {},
        ),
        (
            "lists.jsonl",
            json.dumps({"query": A, "pos": [B, D], "neg": [C, E]})
            + "\n"
            + json.dumps({"query": C, "pos": [E], "neg": [B]}),
            {},
        ),
        (
            "named.tsv",
            f"y\tx\tz\n{B}\t{A}\t{[C, E]}\n{D}\t{A}\t{[C, E]}\n{E}\t{C}\t{[B]}\n",
            {"task": "embedding", "text_column_names": ["x", "y", "z"]},
        ),
    ],
)
def test_files_of_triplets(name, content, options):
    Path(name).write_text(content)
    train(output_dir="clean", texts=CLEAN, max_steps=2)
    tg.finetune(TINY, name, output_dir="out", max_steps=2, **options)
    assert files_in("out")["model.safetensors"] == files_in("clean")["model.safetensors"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_file": {"text": [A, B]}}, "texts alone say nothing"),
        ({"texts": [(A, B)] * 4}, "all have the same anchor or positive"),
        ({"texts": [(A, B), (A, C)]}, "all have the same anchor or positive"),
        ({"texts": [(A, C), (B, C)]}, "all have the same anchor or positive"),
        ({"texts": [A, B], "labels": ["x", "x"]}, "all have the same label"),
        ({"texts": [A, B], "labels": ["x", "y"]}, "no label has two different texts"),
        ({"texts": [A, B, C], "labels": ["spam", "spam", "Spam"]}, "all have the same label"),
        ({"texts": [(A, B), (C, D)], "labels": [1, 1]}, 'every pair has the score "1"'),
        ({"texts": [(A, B), (C, D)], "labels": ["yes", "no"]}, "not clearly a number"),
        ({"texts": [(A, B), C]}, "rows must all be"),
        ({**form("pairs"), "per_device_train_batch_size": 1}, "a step of one row has no negatives"),
        ({**form("pairs"), "validation_texts": [A, B]}, "texts alone say nothing"),
        ({"train_file": {"anchor": [A, B], "positive": [C, " "]}}, ':2: the row has no "positive"'),
        ({"train_file": {"text1": [A], "text2": [B], "quality": [0]}}, '"quality" may hold labels'),
        (
            {"train_file": {"text": [A, B, C], "label": ["x", None, "x"]}},
            ":2: the row has no label",
        ),
        ({"train_file": {"anchor": [A], "positive": [B], "gold_label": ["neutral"]}}, "may hold"),
        ({"train_file": {"text1": [A], "text2": [B], "is_valid": ["no"]}}, "may hold labels"),
        ({"train_file": {"text": [A, B], "topic": ["x", "x"]}}, '"topic" may hold labels'),
        ({"train_file": {"premise": [A, C], "hypothesis": [B, D], "label": [0, 2]}}, "entailment"),
        ({"train_file": {"query": [A, ""], "positive": [B, C]}}, ':2: the row has no "query"'),
        ({"train_file": {"query": [A, B], "positive": [C, "[]"]}}, ':2: the row has no "positive"'),
        ({"train_file": {"query": [A], "positive": [B]}, "ignore_labels": "x"}, "no labels for"),
        ({**form("pairs"), "freeze_layers": 2}, "nothing to train"),
        ({**form("pairs"), "loss": "cosent"}, "loss cosent needs pairs with scores"),
        ({**form("pairs"), "loss": "triplet"}, "needs a negative in every row"),
        ({**form("scores"), "loss": "contrastive"}, "labels of 0 and 1"),
        ({**form("pairs"), "loss": "mse"}, "not for the task embedding"),
        ({**form("pairs"), "matryoshka_dims": [17]}, "from 1 to the model's 16"),
        ({**form("pairs"), "prompt_name": "query"}, "the model has no prompts"),
        ({**form("scores"), "query_prompt": "a"}, "are for anchors with positives"),
        ({**form("pairs"), "test_file": "reviews.csv"}, "use embed"),
        ({**form("pairs"), "class_weights": "balanced"}, "for tasks that have classes"),
    ],
)
def test_bad_data_is_refused_before_training(options, message):
    with pytest.raises(ValueError, match=message):
        train(**options)
    assert not Path("out").exists()


def test_a_column_of_numbers_can_be_passed_over():
    table = {"text1": [A, C], "text2": [B, D], "year": [1999, 2004]}
    assert first_loss(train_file=table, label_column_name="none") == choosing((A, B, D), (C, D, B))


def test_only_the_negatives_that_are_there_and_are_wanted_count():
    table = {"query": [A, C], "pos": [B, D], "neg": ["[]", repr([E])], "source": ["web", "web"]}
    assert first_loss(train_file=table) == choosing((A, B, D, E), (C, D, B, E))
    loss = first_loss(train_file=table, text_column_names=["query", "pos"])
    assert loss == choosing((A, B, D), (C, D, B))


def test_validation_has_its_own_form_and_an_anchor_does_not_find_itself():
    scored = {"text": [A, B, C], "text_pair": [C, D, E], "score": [1, 1, 2]}
    assert "eval_spearman" in train(**form("classes"), validation_file=scored, max_steps=1).metrics
    assert tg.Pipeline("out").evaluate(texts=[(A, B), (B, A)])["accuracy@1"] == 1


def test_a_model_that_is_not_compared_by_cosine_is_not_scored_until_it_is_trained():
    source = untrained("embedding", "model")
    write_json("model/config_sentence_transformers.json", {"similarity_fn_name": "dot"})
    with pytest.raises(ValueError, match="similarity_fn_name"):
        tg.Pipeline(source).evaluate(**form("pairs"))
    train(source, **form("pairs"), max_steps=1)
    assert tg.Pipeline("out").evaluate(**form("pairs"))["rows"] == 6


def test_embeds_options():
    source = with_prompts("model", query="very ")
    full = tg.Embedder(source)([f"very {A}", f"very {B}"])
    cut = full[:, :5] / np.linalg.norm(full[:, :5], axis=1, keepdims=True)
    embedder = tg.Embedder(source, prompt_name="query", truncate_dim=5, normalize_embeddings=True)
    np.testing.assert_allclose(embedder([A, B]), cut, atol=1e-6)
    np.testing.assert_allclose(embedder([A, B], prompt="very "), cut, atol=1e-6)
    command = f"embed --model_name_or_path {source} --test_file - --output_file out.npy"
    flags = "--prompt_name query --truncate_dim 5 --normalize_embeddings"
    run(PROGRAM, *f"{command} {flags}".split(), input=f"{A}\n{B}\n")
    np.testing.assert_allclose(np.load("out.npy"), cut, atol=1e-6)

    for options, message in [
        ({"truncate_dim": 17}, "have 16 numbers"),
        ({"prompt_name": "passage"}, 'only "query"'),
        ({"prompt": "a", "prompt_name": "query"}, "either"),
    ]:
        with pytest.raises(ValueError, match=message):
            tg.Embedder(source, **options)
    with pytest.raises(ValueError, match="use embed"):
        tg.Pipeline(source)(A)
