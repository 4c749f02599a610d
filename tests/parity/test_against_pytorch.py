"""The live comparison with PyTorch and Transformers, which `make parity` runs."""

import numpy as np
import pytest
import torch
import transformers
from support import op_cases, training_cases
from support.fixtures import ROOT, TEXTS, TINY

import tapegrad as tg

BERT = "google-bert/bert-base-uncased"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", op_cases.CASES)
def test_values_and_gradients(name, dtype):
    for seed in range(25):
        ours, theirs = (op_cases.evaluate(library, name, seed, dtype) for library in (tg, torch))
        assert [x.dtype for x in ours] == [x.dtype for x in theirs]
        op_cases.assert_agree(ours, theirs, dtype)


@pytest.mark.parametrize("dtype", op_cases.EXACT_DTYPES)
@pytest.mark.parametrize("name", op_cases.EXACT_CASES)
def test_integers_and_bools(name, dtype):
    for seed in range(8):
        theirs = op_cases.evaluate_unless_refused(torch, name, seed, dtype)
        op_cases.assert_agree_unless_refused(name, seed, dtype, theirs)


@pytest.mark.parametrize("name", training_cases.OPTIMIZERS)
def test_fifty_steps(name):
    ours, theirs = training_cases.train_with_tapegrad(name), training_cases.train_with_pytorch(name)
    differences = [np.abs(x - y).max() for x, y in zip(ours, theirs, strict=True)]
    print(f"{name}: losses within {differences[0]:.1e}, weights within {differences[1]:.1e}")
    assert max(differences) <= 1e-4


@pytest.mark.parametrize(("time", "width"), [(3, 100), (100, 512)])
def test_an_lstm_loads_pytorchs_weights_and_agrees_at_the_benchmarks_sizes(time, width):
    torch.manual_seed(0)
    theirs, ours = torch.nn.LSTM(200, width, 2), tg.nn.LSTM(200, width, 2)
    ours.load_state_dict({name: x.numpy() for name, x in theirs.state_dict().items()})
    their_input, seed = torch.randn(time, 32, 200), torch.randn(time, 32, width)
    our_input = tg.from_dlpack(their_input).requires_grad_()
    expected, _ = theirs(their_input.requires_grad_())
    expected.backward(seed)
    with tg.Tape() as tape:
        output, _ = ours(our_input)
    tape.backward(output, tg.from_dlpack(seed))
    op_cases.assert_agree(
        [output.numpy(), *(x.grad.numpy() for x in (our_input, *ours.parameters()))],
        [expected.detach().numpy(), *(x.grad.numpy() for x in (their_input, *theirs.parameters()))],
        "float32",
    )


def test_dlpack_goes_both_ways_and_pytorch_cannot_write_through_it():
    x = tg.from_dlpack(torch.arange(6.0).reshape(2, 3).T)
    theirs = torch.from_dlpack(x.T)
    assert theirs.tolist() == [[0, 1, 2], [3, 4, 5]]
    theirs.zero_()
    assert x.sum() == 15


def test_transformers_loads_what_is_saved():
    tg.finetune(TINY, "reviews.csv", output_dir="out", ignore_mismatched_sizes=True)
    tg.models.AutoModel.from_pretrained("out").save_pretrained("encoder")
    for kind, folder in [
        (transformers.AutoModelForSequenceClassification, "out"),
        (transformers.AutoModel, "encoder"),
    ]:
        _, report = kind.from_pretrained(folder, output_loading_info=True)
        assert not any(report.values())
    theirs = transformers.pipeline("text-classification", "out", device="cpu")(TEXTS)
    assert tg.Pipeline("out")(TEXTS) == [pytest.approx(one, abs=1e-5) for one in theirs]


def test_transformers_loads_a_model_that_was_trained_into_its_own_folder():
    transformers.AutoModel.from_pretrained(TINY).save_pretrained("model", max_shard_size="5KB")
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained("model")
    tg.finetune("model", "reviews.csv", output_dir="model", overwrite_output_dir=True)
    kind = transformers.AutoModelForSequenceClassification
    theirs, report = kind.from_pretrained("model", output_loading_info=True)
    assert not any(report.values())
    assert theirs.config.id2label == {0: "negative", 1: "positive"}

    inputs = transformers.AutoTokenizer.from_pretrained("model")(TEXTS, return_tensors="pt")
    assert tg.Tokenizer("model")(TEXTS)["input_ids"].tolist() == inputs["input_ids"].tolist()
    ours = tg.models.AutoModelForSequenceClassification.from_pretrained("model")
    logits = ours(**tg.Tokenizer("model")(TEXTS)).logits.numpy()
    np.testing.assert_allclose(logits, theirs(**inputs).logits.detach(), rtol=0, atol=1e-4)


def test_bert_base_gives_the_same_ids_and_states(monkeypatch):
    monkeypatch.undo()  # This one needs the hub.
    texts = (ROOT / "examples/bert_finetune/sample/validation.csv").read_text().splitlines()
    inputs = tg.Tokenizer.from_pretrained(BERT)(texts, texts[::-1], max_length=30)
    expected = transformers.AutoTokenizer.from_pretrained(BERT)(
        texts, texts[::-1], padding=True, truncation=True, max_length=30, return_tensors="pt"
    )
    assert {key: x.tolist() for key, x in inputs.items()} == {
        key: x.tolist() for key, x in expected.items()
    }

    ours = tg.models.AutoModel.from_pretrained(BERT)(**inputs)
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(BERT)(**expected)
    states = theirs.last_hidden_state * expected["attention_mask"][..., None]
    for x, y in [(ours.last_hidden_state, states), (ours.pooler_output, theirs.pooler_output)]:
        error = (torch.from_dlpack(x) - y).norm() / y.norm()
        print(f"relative L2 error {error:.1e}")
        assert error <= 1e-4
