import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import ROOT, TINY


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
