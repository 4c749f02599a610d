import inspect
import re
import shutil
import subprocess
import sys

import pytest
from support.fixtures import ROOT, TINY, TINY_WHISPER

import tapegrad as tg

MODULES = [
    tg,
    tg.audio,
    tg.autograd,
    tg.cuda,
    tg.distributed,
    tg.models,
    tg.nn,
    tg.nn.functional,
    tg.optim,
    tg.utils.data,
]
PAGES = ["distributed", "lstm", "precision", "profiling", "python", "search", "tasks", "whisper"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{page}.md" for page in PAGES)])
def test_the_code_blocks_run(page):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    assert blocks
    # Offline, tiny models stand in for the hub's.
    shutil.copytree(TINY_WHISPER, "openai/whisper-tiny")
    tg.models.AutoModel.from_pretrained(TINY).save_pretrained("google-bert/bert-base-uncased")
    tg.Tokenizer.from_pretrained(TINY).save_pretrained("google-bert/bert-base-uncased")
    exec("\n".join(blocks), {})


def test_every_public_name_is_in_the_manual_and_has_a_docstring():
    manual = (ROOT / "docs/python.md").read_text()
    for module in MODULES:
        for name in getattr(module, "__all__", []):
            assert re.search(rf"\b{name}\b", manual), name
            if callable(value := getattr(module, name)):
                assert inspect.getdoc(value), name


@pytest.mark.parametrize(
    ("script", "file"), [("stubs.py", "_C.pyi"), ("keywords.py", "_keywords.py")]
)
def test_the_stubs_are_those_of_the_bindings(script, file):
    fresh = subprocess.run(
        [sys.executable, ROOT / "scripts" / script], check=True, capture_output=True, text=True
    )
    assert fresh.stdout == (ROOT / "python/tapegrad" / file).read_text(), "run `make stubs`"
