import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import ROOT, TINY

import tapegrad as tg


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize(
    ("example", "flags"), [("bert_loop.py", "--epochs 150 --lr 3e-3"), ("custom_head.py", "")]
)
def test_an_example_learns_the_reviews(example, flags):
    flags = f"--model {TINY} --data reviews.csv {flags}".split()
    assert output_of(sys.executable, ROOT / "examples" / example, *flags).endswith(
        "accuracy 1.000\n"
    )


def test_the_lstm_classifier_learns_word_order_and_applies_it_to_new_texts():
    random = np.random.default_rng(0)
    for name in "train", "validation":
        texts = (
            random.permutation(["cat", "dog", *random.choice(list("abcd"), 3)]) for _ in range(99)
        )
        rows = (f"{' '.join(x)},{[*x].index('cat') < [*x].index('dog')}\n" for x in texts)
        Path(f"{name}.csv").write_text("text,label\n" + "".join(rows))
    flags = "--train_file train.csv --validation_file validation.csv".split()
    printed = output_of(sys.executable, ROOT / "examples/lstm_classifier.py", *flags)
    assert float(printed.split()[-1]) > 0.95


def test_the_reference_step_from_primitive_ops():
    assert "all 41 updates match" in output_of(sys.executable, ROOT / "examples/reference_step.py")


def test_the_mlp_builds_against_an_installed_tapegrad_and_learns(tmp_path):
    output_of("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    output_of(
        "cmake", "-S", ROOT / "examples/mlp", "-B", "mlp", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    )
    output_of("cmake", "--build", "mlp")
    assert float(output_of("mlp/mlp").removeprefix("accuracy ")) > 0.95
    assert output_of("prefix/bin/bert_finetune", "--version")[0].isdigit()


def test_the_gpt_learns_a_text_and_samples_it():
    line = "the quick brown fox jumps over the lazy dog. "
    Path("text.txt").write_text(line * 20)
    flags = "--text text.txt --steps 100 --top_k 1".split()
    progress, sample = output_of(sys.executable, ROOT / "examples/gpt.py", *flags).splitlines()
    assert float(progress.split()[-1]) < 0.1
    assert line * 3 in sample


def test_integrated_gradients_add_up_to_the_change_in_the_logit():
    flags = ["--model", TINY, "--text", "the plot is very bad"]
    lines = output_of(
        sys.executable, ROOT / "examples/integrated_gradients.py", *flags
    ).splitlines()
    total, change = map(float, re.findall(r"-?\d+\.\d+", lines[-1]))
    assert abs(change) > 0.01
    assert total == pytest.approx(change, rel=1e-3)
    assert [float(line.split()[1]) != 0 for line in lines[:-1]] == [False, *[True] * 5, False]


def test_the_loop_written_for_transformers_tags_entities():
    # The tiny vocabulary has none of the example's words, and needs one to tell its rows apart.
    tokenizer, model = tg.Tokenizer(TINY), tg.models.AutoModel.from_pretrained(TINY)
    tokenizer.add_tokens("flew")
    model.resize_token_embeddings(len(tokenizer))
    model.save_pretrained("model")
    tokenizer.save_pretrained("model")
    flags = "--model model --epochs 60 --lr 1e-2".split()
    printed = output_of(sys.executable, ROOT / "examples/entity_tagging.py", *flags)
    assert float(printed.split()[-1]) > 0.9
