"""The cache that is shared with huggingface_hub."""

import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# Each prints one number that depends on the tokenizer, the config and the weights.
OURS = f"""
import tapegrad as tg
inputs = tg.Tokenizer.from_pretrained({MODEL!r})("Kyōto")
print(tg.models.AutoModel.from_pretrained({MODEL!r})(**inputs).pooler_output.sum().item())
"""
THEIRS = f"""
from transformers import AutoModel, AutoTokenizer
inputs = AutoTokenizer.from_pretrained({MODEL!r})("Kyōto", return_tensors="pt")
print(AutoModel.from_pretrained({MODEL!r})(**inputs).pooler_output.sum().item())
"""


def run(script, *, offline):
    """In a new process, since huggingface_hub reads the environment once."""
    environment = os.environ | {"HF_HUB_OFFLINE": str(int(offline))}
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment))


@pytest.mark.parametrize(
    ("first", "second"), [(OURS, THEIRS), (THEIRS, OURS)], ids=["we-download", "they-download"]
)
def test_each_finds_offline_what_the_other_downloaded(first, second):
    assert not Path("hub").exists()
    expected = run(first, offline=False)
    assert run(second, offline=True) == pytest.approx(expected, abs=1e-4)
    scan = huggingface_hub.scan_cache_dir("hub")
    assert [(repo.repo_id, list(repo.refs)) for repo in scan.repos] == [(MODEL, ["main"])]
    assert not scan.warnings
    assert not scan.incomplete_files


def test_a_whole_snapshot_serves_offline():
    download = "from huggingface_hub import snapshot_download as get; get({!r}); print(0)"
    uses = {
        "openai/whisper-tiny": "len(tg.Transcriber({!r})([0.0] * 160, 16000).text)",
        "google-bert/bert-base-cased": "tg.Embedder({!r})('a').sum()",
    }
    for name, use in uses.items():
        run(download.format(name), offline=False)
        run(f"import tapegrad as tg; print({use.format(name)})", offline=True)
