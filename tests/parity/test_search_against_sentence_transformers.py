"""Losses, gradients, metrics and exports of embedding and reranking."""

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer, util
from sentence_transformers.cross_encoder import evaluation as reranker_evaluation
from sentence_transformers.cross_encoder import losses as reranker_losses
from sentence_transformers.sentence_transformer import evaluation, losses, modules
from support.fixtures import FAMILIES, TINY
from support.search_data import (
    ONE_STEP,
    RATE,
    form,
    judged,
    rows_of,
    sentences,
    untrained,
    with_prompts,
)

import tapegrad as tg

TEXTS = [*sentences(5, seed=9), "the film is good " * 20]
pytestmark = pytest.mark.filterwarnings("ignore:.*were cut")


def logits(a, b):
    return 20 * util.pairwise_cos_sim(a, b)


def features(model, rows, prompts=(None,) * 99):
    columns = zip(zip(*rows, strict=True), prompts, strict=False)
    return [model.preprocess(list(texts), prompt=prompt) for texts, prompt in columns]


def assert_same_step(model, loss, source, data, /, task="embedding", **options):
    """Our step on all of `data` has their `loss`, and moves the weights by its gradient."""
    options = {"per_device_train_batch_size": 64, **ONE_STEP, **options}
    result = tg.finetune(source, **data, task=task, output_dir="stepped", **options)
    loss.backward()
    after = dict(type(model)("stepped").named_parameters())
    used = {name: x for name, x in model.named_parameters() if x.grad is not None}
    ours = torch.cat([((x - after[name]) / RATE).ravel() for name, x in used.items()])
    theirs = torch.cat([x.grad.ravel() for x in used.values()])
    errors = abs(result.metrics["loss"] / loss.item() - 1), (ours - theirs).norm() / theirs.norm()
    print(f"loss within {errors[0]:.1e}, and gradient within {errors[1]:.1e}")
    assert max(errors) <= 1e-5


def assert_same_loss(make_loss, source, data, labels=None, prompts=(None,) * 99, **options):
    model = SentenceTransformer(str(source)).eval()
    labels = torch.tensor(data.get("labels", [])).float() if labels is None else labels
    loss = make_loss(model)(features(model, data["texts"], prompts), labels)
    assert_same_step(model, loss, source, data, **options)


SPLITS = [{}, {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 3}]


@pytest.mark.parametrize("split", SPLITS, ids=["whole", "accumulated"])
@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        (None, form("pairs"), losses.MultipleNegativesRankingLoss),
        (None, form("triplets"), losses.MultipleNegativesRankingLoss),
        (None, form("scores"), losses.CoSENTLoss),
        ("cosine_similarity", form("scores"), losses.CosineSimilarityLoss),
        ("contrastive", form("judgments"), losses.ContrastiveLoss),
        ("triplet", {"texts": rows_of(3)}, losses.TripletLoss),
    ],
)
def test_a_loss(name, data, kind, split):
    assert_same_loss(kind, TINY, data, loss=name, **split)


@pytest.mark.parametrize("family", FAMILIES)
def test_in_batch_negatives_on_every_encoder(family):
    assert_same_loss(
        losses.MultipleNegativesRankingLoss, FAMILIES[family], form("pairs"), **SPLITS[1]
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [("triplets", losses.MultipleNegativesRankingLoss), ("scores", losses.CoSENTLoss)],
)
def test_matryoshka(name, kind):
    def make_loss(model):
        return losses.MatryoshkaLoss(model, kind(model), [16, 8, 4])

    assert_same_loss(make_loss, TINY, form(name), matryoshka_dims=[16, 8, 4], **SPLITS[1])


@pytest.mark.parametrize("include_prompt", [True, False])
def test_prompts(include_prompt):
    source = with_prompts("model", include_prompt, query="a very ", passage="the ")
    prompts = ["a very ", "the ", "the ", "the "]
    assert_same_loss(losses.MultipleNegativesRankingLoss, source, form("triplets"), prompts=prompts)


def test_later_modules_learn_and_are_saved():
    encoder = modules.Transformer(str(TINY))
    later = [modules.Dense(32, 8), modules.LayerNorm(8), modules.Normalize()]
    SentenceTransformer(modules=[encoder, modules.Pooling(16, ("mean", "cls")), *later]).save(
        "model"
    )
    assert_same_loss(losses.CoSENTLoss, "model", form("scores"))


@pytest.mark.parametrize("name", ["kl_div", "margin_mse"])
def test_an_embedder_learns_from_a_reranker(name):
    data = form("triplets")
    teacher = CrossEncoder(untrained("reranking", "teacher", FAMILIES["roberta"]))
    pairs = [(row[0], text) for row in data["texts"] for text in row[1:]]
    taught = torch.tensor(teacher.predict(pairs, activation_fn=torch.nn.Identity())).view(6, 3)

    def make_loss(model):
        if name == "margin_mse":
            return losses.MarginMSELoss(model, logits)
        return losses.DistillKLDivLoss(model, logits, temperature=2)

    options = {"distillation_loss": name, "distillation_alpha": 1}
    assert_same_loss(make_loss, TINY, data, taught, teacher_model_name_or_path="teacher", **options)


def test_an_embedder_learns_anothers_ranking_of_the_step():
    texts = sentences(6)
    rows = [(text, *(other for other in texts if other != text)) for text in texts]
    teacher = SentenceTransformer(untrained("embedding", "teacher", FAMILIES["roberta"]))
    vectors = [
        teacher.encode(list(column), convert_to_tensor=True) for column in zip(*rows, strict=True)
    ]
    taught = torch.stack([logits(vectors[0], other) for other in vectors[1:]], dim=1)
    model = SentenceTransformer(str(TINY)).eval()
    loss = losses.DistillKLDivLoss(model, logits, temperature=2)(features(model, rows), taught)
    options = {"teacher_model_name_or_path": "teacher", **SPLITS[1]}
    assert_same_step(model, loss, TINY, {"texts": texts}, **options)


def test_an_embedder_learns_anothers_vectors():
    texts = sentences(6)
    teacher = SentenceTransformer(untrained("embedding", "teacher", FAMILIES["roberta"]))
    taught = torch.tensor(teacher.encode(texts))
    options = {"teacher_model_name_or_path": "teacher", "distillation_loss": "mse"}
    assert_same_loss(losses.MSELoss, TINY, {"texts": [(x,) for x in texts]}, taught, **options)


def reranker_of_modules():
    encoder, identity = modules.Transformer(str(TINY)), torch.nn.Identity()
    head = [
        modules.Pooling(16, "cls"),
        modules.Dense(16, 16, bias=False, activation_function=torch.nn.GELU()),
        modules.LayerNorm(16),
        modules.Dense(16, 1, activation_function=identity, module_output_name="scores"),
    ]
    CrossEncoder(modules=[encoder, *head]).save("model")
    return "model"


@pytest.mark.parametrize("has_modules", [False, True])
@pytest.mark.parametrize(
    ("name", "kind"),
    [("judgments", reranker_losses.BinaryCrossEntropyLoss), ("scores", reranker_losses.MSELoss)],
)
def test_a_rerankers_loss(name, kind, has_modules):
    torch.manual_seed(0)
    source = reranker_of_modules() if has_modules else untrained("reranking", "model")
    model, data = CrossEncoder(source).eval(), form(name)
    columns = [list(column) for column in zip(*data["texts"], strict=True)]
    loss = kind(model)(columns, torch.tensor(data["labels"]).float())
    assert_same_step(model, loss, source, data, task="reranking")


def theirs_in(results, **names):
    return pytest.approx({ours: results[theirs] for ours, theirs in names.items()}, abs=1e-6)


def test_retrieval_metrics():
    """The corpus and the queries each take more than one block."""
    texts = sentences(3600)
    rows = [(texts[i % 600], texts[600 + i], texts[2100 + i]) for i in range(1500)]
    relevant = {text: {row[1] for row in rows if row[0] == text} for text in texts[:600]}
    options = {"task": "embedding", "learning_rate": 0.01, "num_train_epochs": 10}
    tg.finetune(TINY, texts=rows, output_dir="model", **options)
    depths = {name: [1, 10] for name in ("accuracy_at_k", "precision_recall_at_k")}
    theirs = evaluation.InformationRetrievalEvaluator(
        {x: x for x in relevant}, {x: x for x in texts[600:]}, relevant, **depths
    )(SentenceTransformer("model"))
    ours = tg.Pipeline("model").evaluate(texts=rows)
    names = ["accuracy@1", "recall@1", "recall@10", "mrr@10", "ndcg@10"]
    assert ours["recall@1"] > 0
    assert {x: ours[x] for x in names} == theirs_in(theirs, **{x: f"cosine_{x}" for x in names})


@pytest.mark.parametrize(("name", "rows"), [("pearson", 1100), ("spearman", 100)])
def test_similarity_metrics(name, rows):
    """Among a thousand cosines, rounding decides the order of some two, and so their ranks."""
    data = form("scores", rows)
    columns = [list(column) for column in zip(*data["texts"], strict=True)]
    model = untrained("embedding", "model")
    theirs = evaluation.EmbeddingSimilarityEvaluator(*columns, data["labels"])(
        SentenceTransformer(model)
    )
    ours = tg.Pipeline(model).evaluate(**data)
    assert ours[name] == pytest.approx(theirs[f"{name}_cosine"], abs=1e-6)


def test_reranking_metrics():
    data, model = judged(8, 14), CrossEncoder(untrained("reranking", "model"))
    samples = {}
    for (query, passage), label in zip(*data.values(), strict=True):
        sample = samples.setdefault(query, {"query": query, "positive": [], "negative": []})
        sample["positive" if label else "negative"].append(passage)
    theirs = reranker_evaluation.CrossEncoderRerankingEvaluator(list(samples.values()))(model)
    theirs |= reranker_evaluation.CrossEncoderClassificationEvaluator(*data.values())(model)
    ours = tg.Pipeline("model").evaluate(**data)
    names = ["mrr@10", "ndcg@10", "average_precision"]
    assert {x: ours[x] for x in names} == theirs_in(theirs, **{x: x for x in names})


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options",
    [{}, {"prompt": "a "}, {"query_prompt": "very ", "document_prompt": "the ", "lora_rank": 2}],
)
def test_an_embedder_exports(family, options):
    options |= {"task": "embedding", "max_seq_length": 12, "max_steps": 2}
    tg.finetune(FAMILIES[family], **form("pairs"), output_dir="out", **options)
    ours, theirs = tg.Embedder("out"), SentenceTransformer("out")
    np.testing.assert_allclose(ours(TEXTS), theirs.encode(TEXTS), atol=1e-5)
    np.testing.assert_allclose(
        ours(TEXTS, prompt_name="query"), theirs.encode_query(TEXTS), atol=1e-5
    )
    keywords = {"prompt_name": "document", "truncate_dim": 5, "normalize_embeddings": True}
    np.testing.assert_allclose(ours(TEXTS, **keywords), theirs.encode(TEXTS, **keywords), atol=1e-5)


@pytest.mark.parametrize("source", [*FAMILIES, "embedder", "modules"])
@pytest.mark.parametrize("name", ["judgments", "scores"])
def test_a_reranker_exports(source, name):
    if source == "embedder":
        source = untrained("embedding", "model")
    source = reranker_of_modules() if source == "modules" else FAMILIES.get(source, source)
    tg.finetune(source, **form(name), task="reranking", max_seq_length=14, output_dir="out")
    ours, theirs = (
        tg.Pipeline("out").rank("the film", TEXTS),
        CrossEncoder("out").rank("the film", TEXTS),
    )
    scores = [
        {one["corpus_id"]: float(one["score"]) for one in ranked} for ranked in (ours, theirs)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
