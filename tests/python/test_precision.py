"""int16 and int8: where they apply, how close they are, and that every promise about bits holds."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import PROGRAM, TEXTS, TINY
from support.programs import files_in, run

import tapegrad as tg

F = tg.nn.functional
PRECISIONS = ["float32", "int16", "int8"]
TRAIN = [PROGRAM, "train", "--model_name_or_path=wide", "--train_file=reviews.csv"]
TRAIN += ["--validation_file=reviews.csv", "--max_steps=4", "--save_steps=2"]


@pytest.fixture(autouse=True)
def wide_model(workplace):
    """The narrowest BERT whose layers are rounded, with a width that fills no whole vector."""
    tg.manual_seed(0)
    kind = tg.models.AutoModelForSequenceClassification
    config = kind.from_pretrained(TINY).config
    kind(config.replace(hidden_size=132, intermediate_size=200)).save_pretrained("wide")
    shutil.copy(TINY / "vocab.txt", "wide")


def train(folder, *flags, **environment):
    return run(*TRAIN, f"--output_dir={folder}", *flags, env=os.environ | environment)


def weights_in(folder):
    return Path(folder, "model.safetensors").read_bytes()


def linear_results(precision, outputs=130):
    """The output under a tape, the input's and the weight's gradients, and the output outside."""
    tg.manual_seed(1)
    x, weight = tg.randn(70, 150, requires_grad=True), tg.randn(outputs, 150, requires_grad=True)
    with tg.precision(precision):
        with tg.Tape() as tape:
            y = F.linear(x, weight)
            loss = (y * tg.randn(70, outputs)).sum()
        inferred = F.linear(x, weight)
    tape.backward(loss)
    return [one.numpy() for one in (y.detach(), x.grad, weight.grad, inferred)]


@pytest.mark.parametrize(
    ("precision", "bits"),
    [("int16", [16, 16, 16, 16]), ("int8", [16, 8, 8, 8]), ("auto", [16, 16, 16, 32])],
)
def test_each_product_of_a_linear_layer_has_the_bits_that_its_precision_says(precision, bits):
    ranges = {32: (0, 0), 16: (1e-5, 3e-4), 8: (2e-3, 2e-2)}
    results = zip(linear_results(precision), linear_results("float32"), bits, strict=True)
    for rounded, exact, count in results:
        least, most = ranges[count]
        assert least <= np.linalg.norm(rounded - exact) / np.linalg.norm(exact) <= most


def test_a_narrow_layer_stays_in_float32():
    for pair in zip(linear_results("int8", 127), linear_results("float32", 127), strict=True):
        assert np.array_equal(*pair)


def test_a_transposed_input_and_weight_give_the_same_bits():
    x, weight = tg.randn(150, 9).T, tg.randn(150, 130).T
    for precision in PRECISIONS:
        with tg.precision(precision):
            expected = F.linear(x.contiguous(), weight.contiguous()).numpy()
            assert np.array_equal(F.linear(x, weight).numpy(), expected)


def test_training_is_in_int16_by_default_and_validation_in_float32():
    printed = json.loads(train("default").stdout)
    for precision in PRECISIONS:
        train(precision, f"--precision={precision}")
    assert [weights_in(x) == weights_in("default") for x in PRECISIONS] == [False, True, False]
    assert printed["eval_loss"] == tg.Pipeline("default").evaluate("reviews.csv")["loss"]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_run_has_the_same_bits_however_it_is_computed(precision):
    flag = f"--precision={precision}"
    train("out", flag, "--threads=1")
    train("threads", flag, "--threads=3", "--gradient_checkpointing")
    assert files_in("threads") == files_in("out")
    train("resumed", "--resume_from_checkpoint=out/checkpoint-2.h5")  # It keeps the precision.
    assert weights_in("resumed") == weights_in("out")
    train("no_vnni", flag, TAPEGRAD_VNNI="none")
    assert weights_in("no_vnni") == weights_in("out")


@pytest.mark.skipif(tg.instruction_set() != "avx512", reason="it needs AVX-512 as well as AVX2")
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_run_has_the_same_bits_on_avx2_and_avx512(precision):
    for name in ("avx512", "avx2"):
        train(name, f"--precision={precision}", TAPEGRAD_ISA=name)
    assert weights_in("avx2") == weights_in("avx512")


@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_a_text_has_the_same_result_alone_or_in_a_batch(precision):
    embed = tg.Embedder("wide", precision=precision)
    assert np.array_equal(embed(TEXTS), np.concatenate([embed(text) for text in TEXTS]))
    assert 0 < np.abs(embed(TEXTS) - tg.Embedder("wide")(TEXTS)).max() < 0.05


def test_a_loaded_model_no_longer_reads_its_file():
    pipeline = tg.Pipeline("wide", precision="int8")
    expected = tg.Pipeline("wide", precision="int8")(TEXTS)
    with Path("wide/model.safetensors").open("r+b") as file:
        file.write(bytes(len(weights_in("wide"))))
    assert pipeline(TEXTS) == expected


@pytest.mark.parametrize("flag", ["bf16", "fp16"])
def test_on_the_cpu_16_bit_floats_become_integers_and_say_so(flag, caplog):
    assert "the precision int8 takes the place" in train("out", f"--{flag}").stderr
    train("int8", "--precision=int8")
    assert weights_in("out") == weights_in("int8")
    expected = tg.Pipeline("wide", precision="int16")(TEXTS)
    assert tg.Pipeline("wide", **{flag: True})(TEXTS) == expected
    assert "the precision int16 takes the place" in caplog.text
    with pytest.raises(ValueError, match="either precision"):
        tg.Pipeline("wide", precision="int8", **{flag: True})


@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_a_run_that_diverges_is_noticed(precision):
    options = {"precision": precision, "learning_rate": 1e30, "max_grad_norm": 0}
    with pytest.raises(RuntimeError, match="not finite"):
        tg.finetune("wide", "reviews.csv", output_dir="out", **options)
