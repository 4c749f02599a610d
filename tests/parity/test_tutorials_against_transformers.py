"""Tutorial code on published models, compared live with Transformers."""

import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support import tutorial_cases
from support.fixtures import ROOT

import tapegrad as tg

BERT, ROBERTA, GPT2 = (
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "openai-community/gpt2",
)


@pytest.fixture(autouse=True)
def hub(workplace, tmp_path, monkeypatch):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)


def load_tokenizer(kind, name, **options):
    tokenizer = kind.from_pretrained(name, **options)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


@pytest.mark.parametrize("name", [BERT, ROBERTA, "FacebookAI/xlm-roberta-base", GPT2])
def test_tokenizer_calls(name):
    ours, theirs = (
        tutorial_cases.tokenizer_results(functools.partial(load_tokenizer, kind), name)
        for kind in (tg.Tokenizer, transformers.AutoTokenizer)
    )
    for case in theirs:
        assert json.loads(ours[case]) == json.loads(theirs[case]), case


@pytest.mark.parametrize("name", [BERT, ROBERTA, GPT2])
def test_transformers_loads_added_tokens(name):
    tokenizer = tg.Tokenizer.from_pretrained(name, add_prefix_space=True)
    expected = tutorial_cases.with_added_tokens(tokenizer)
    tokenizer.save_pretrained("saved")
    theirs = transformers.AutoTokenizer.from_pretrained("saved")
    assert tutorial_cases.with_added_tokens(theirs, len(theirs) - expected[0]) == expected


@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_hidden_states_and_attentions(name):
    ours = tutorial_cases.encoder_results(tg, tg.models.AutoModel.from_pretrained(name), True)
    theirs = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    np.testing.assert_allclose(ours, tutorial_cases.encoder_results(torch, theirs, True), atol=1e-4)


def test_the_tagging_example_runs_on_transformers_once_the_imports_and_the_tape_are_changed():
    source = (ROOT / "examples/entity_tagging.py").read_text()
    imports = """import torch
from torch.optim import AdamW
from torch.utils.data import DataLoader
from transformers import AutoModelForTokenClassification, AutoTokenizer, get_scheduler
"""
    theirs = re.sub(r"import tapegrad as torch\n(from tapegrad.*\n)+", imports, source)
    theirs = theirs.replace("with torch.Tape() as tape:", "if True:")
    theirs = theirs.replace("tape.backward(loss)", "loss.backward()")
    for script in source, theirs:
        Path("script.py").write_text(script)
        printed = subprocess.run([sys.executable, "script.py"], check=True, stdout=subprocess.PIPE)
        assert printed.stdout.endswith(b"training accuracy 1.000\n")
