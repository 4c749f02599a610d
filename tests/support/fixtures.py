"""Paths and data that the Python tests share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "build/bin/bert_finetune"
TINY = ROOT / "tests/fixtures/models/tiny_bert"
TRANSCRIBE = PROGRAM.with_name("whisper_transcribe")
TINY_WHISPER = TINY.with_name("tiny_whisper")
WITH_A_MEAN_LAYER = [
    "bert",
    "distilbert",
    "roberta",
    "xlm_roberta",
    "camembert",
    "electra",
    "deberta",
]
FAMILIES = {
    name: TINY.with_name(f"tiny_{name}") for name in [*WITH_A_MEAN_LAYER, "mpnet", "modernbert"]
}
# With those whose options are set the other way.
VARIANTS = FAMILIES | {
    name: TINY.with_name(f"tiny_{name}") for name in ["modernbert_biased", "deberta_convolved"]
}
TRANSFORMERS_VALUES = ROOT / "tests/fixtures/python/transformers_values.npz"
PYTORCH_VALUES = ROOT / "tests/fixtures/python/pytorch_values.npz"
REVIEWS = [
    (f"the {thing} is {verdict}", label)
    for thing in ["film", "plot", "cast"]
    for verdict, label in [("good", "positive"), ("great", "positive"), ("bad", "negative")]
]
TEXTS, LABELS = (list(column) for column in zip(*REVIEWS, strict=True))
RELEASED = ROOT / "tests/fixtures/released"
