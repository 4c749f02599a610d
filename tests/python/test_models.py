import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import LABELS, PROGRAM, TEXTS, TINY

import tapegrad as tg

Classifier = tg.models.AutoModelForSequenceClassification
TOKENIZER = tg.Tokenizer.from_pretrained(TINY)


def program(arguments):
    return subprocess.run(
        [PROGRAM, *arguments.split()], check=True, capture_output=True, text=True
    ).stdout


def weights_in(folder):
    return Path(folder, "model.safetensors").read_bytes()


def test_the_tokenizer_pads_and_truncates():
    inputs = TOKENIZER(["Good film", "bad"], ["the plot is awful", "!"], max_length=7)
    tokens = [" ".join(TOKENIZER.convert_ids_to_tokens(row)) for row in inputs["input_ids"]]
    assert tokens == ["[CLS] good film [SEP] the plot [SEP]", "[CLS] bad [SEP] ! [SEP] [PAD] [PAD]"]
    assert inputs["attention_mask"][1].tolist() == [1, 1, 1, 1, 1, 0, 0]
    assert inputs["token_type_ids"][1].tolist() == [0, 0, 0, 1, 1, 0, 0]
    with pytest.raises(TypeError, match="text 1 is nan"):
        TOKENIZER(["good", float("nan")])
    with pytest.raises(TypeError, match="one of its columns"):
        TOKENIZER({"text": TEXTS})


def test_padding_changes_no_bit_and_lists_work_too():
    encoder = tg.models.AutoModel.from_pretrained(TINY)
    batch = encoder(**TOKENIZER(["good", "the plot is very bad"]))
    alone = encoder(TOKENIZER("good")["input_ids"].tolist())
    assert batch.last_hidden_state[0, :3].tolist() == alone.last_hidden_state[0].tolist()
    assert not batch.last_hidden_state[0, 3:].any()
    assert batch.pooler_output[0].tolist() == encoder.pooled(**TOKENIZER("good"))[0].tolist()


def test_a_head_is_kept_or_replaced_only_when_asked():
    model = Classifier.from_pretrained(TINY, num_labels=3, hidden_dropout_prob=0.3)
    assert (model.training, model.dropout.p, model.config.label2id["neutral"]) == (False, 0.3, 2)
    assert model.state_dict()["bert.encoder.layer.1.attention.self.key.weight"].shape == (16, 16)
    with pytest.raises(ValueError, match="ignore_mismatched_sizes"):
        Classifier.from_pretrained(TINY, num_labels=2)
    with pytest.raises(TypeError, match="no hidden_dropout"):
        Classifier.from_pretrained(TINY, hidden_dropout=0)

    model.bert.save_pretrained("encoder")
    assert Classifier.from_pretrained("encoder", num_labels=5)(
        **TOKENIZER("good")
    ).logits.shape == (1, 5)


def test_a_model_from_a_config_saves_and_loads():
    config = tg.models.BertConfig(
        vocab_size=9, hidden_size=4, num_attention_heads=2, num_hidden_layers=1, intermediate_size=3
    )
    model = Classifier(config).eval()
    model.config.id2label = {0: "no", 1: "yes"}
    model.save_pretrained("out")
    loaded = Classifier.from_pretrained("out")
    assert loaded.config.id2label == {0: "no", 1: "yes"}
    assert loaded([[1, 8]]).logits.tolist() == model([[1, 8]]).logits.tolist()

    model.classifier = tg.nn.Sequential(tg.nn.Linear(4, 7))
    assert model([[1, 8]]).logits.shape == (1, 7)
    with pytest.raises(ValueError, match="would not load"):
        model.save_pretrained("out")


def test_a_subclass_gets_a_config_and_the_saved_weights():
    class WithExtra(Classifier):
        def __init__(self, config):
            super().__init__(config)
            self.extra = tg.nn.Linear(config.hidden_size, 1)

    inputs = TOKENIZER(TEXTS, padding=True, truncation=True, return_tensors="pt")
    expected = Classifier.from_pretrained(TINY)(**inputs).logits
    assert WithExtra.from_pretrained(TINY)(**inputs)[0].tolist() == expected.tolist()


def test_a_subclass_that_swaps_the_config_is_refused():
    class Other(Classifier):
        def __init__(self, config):
            super().__init__(config.replace(hidden_dropout_prob=0))

    with pytest.raises(TypeError, match="no weight is loaded"):
        Other.from_pretrained(TINY)


def test_frozen_layers_get_no_gradient():
    model = Classifier.from_pretrained(TINY).train()
    model.bert.embeddings.requires_grad_(False)
    model.bert.encoder.layer[:1].requires_grad_(False)
    with tg.Tape() as tape:
        loss = model(**TOKENIZER(TEXTS[:2]), labels=[0, 1]).loss
    tape.backward(loss)
    for name, parameter in model.named_parameters():
        assert (parameter.grad is None) == ("embeddings" in name or "layer.0" in name), name


def test_finetune_and_pipeline_give_what_the_program_gives():
    program(
        f"train --model_name_or_path {TINY} --train_file reviews.csv --output_dir program --seed 3"
    )
    steps = []
    result = tg.finetune(
        TINY, "reviews.csv", "reviews.csv", output_dir="file", seed=3, callback=steps.append
    )
    tg.finetune(TINY, texts=np.array(TEXTS), labels=np.array(LABELS), output_dir="lists", seed=3)
    assert weights_in("file") == weights_in("lists") == weights_in("program")
    assert [report.step for report in steps] == list(range(1, 21))
    assert (result.finished, result.metrics) == (True, steps[-1].logged)

    printed = program("predict --model_name_or_path file --test_file reviews.csv")
    assert tg.Pipeline("file")(TEXTS) == [json.loads(line) for line in printed.splitlines()]


def test_pairs_and_numbers_as_labels():
    pairs = list(zip(TEXTS, reversed(TEXTS), strict=True))
    tg.finetune(
        TINY, texts=pairs, labels=np.arange(9) % 2, output_dir="out", ignore_mismatched_sizes=True
    )
    assert {one["label"] for one in tg.Pipeline("out")(pairs)} <= {0, 1}
    with pytest.raises(ValueError, match="trained on pairs"):
        tg.Pipeline("out")("good")
    Classifier.from_pretrained("out", num_labels=3, ignore_mismatched_sizes=True).save_pretrained(
        "out"
    )
    assert len(tg.Pipeline("out")("good")) == 1


def test_a_callback_that_stops_or_fails_loses_no_work():
    tg.finetune(TINY, "reviews.csv", output_dir="whole")
    result = tg.finetune(
        TINY, "reviews.csv", output_dir="out", callback=lambda report: report.step < 2
    )
    assert (result.steps, result.finished) == (2, False)
    resumed = {"output_dir": "out", "resume_from_checkpoint": True}
    with pytest.raises(ZeroDivisionError):
        tg.finetune(TINY, "reviews.csv", **resumed, callback=lambda report: 1 / (4 - report.step))
    assert Path("out/checkpoint-4.h5").exists()
    tg.finetune(TINY, "reviews.csv", **resumed)
    assert weights_in("out") == weights_in("whole")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"train_file": "nowhere.csv"}, FileNotFoundError, "nowhere.csv"),
        ({"train_file": "reviews.csv", "epochs": 1}, TypeError, "epochs"),
        ({"train_file": "reviews.csv", "max_steps": 1.5}, TypeError, "max_steps cannot be 1.5"),
        ({"train_file": "reviews.csv", "learning_rate": -1}, ValueError, "learning_rate"),
        ({"texts": TEXTS, "labels": LABELS[1:]}, ValueError, "9 texts, but 8 labels"),
        ({"texts": ["a", "b"], "labels": [1, float("nan")]}, ValueError, "label 1 is nan"),
        ({}, ValueError, "needs a train_file"),
    ],
)
def test_finetune_refuses_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        tg.finetune(TINY, output_dir="out", **arguments)
