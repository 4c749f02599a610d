"""Copies of the tiny models, with changes."""

import json
import shutil
from pathlib import Path

from support.fixtures import TINY


def read_json(path):
    return json.loads(Path(path).read_text())


def write_json(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value))


def update_json(path, **keys):
    write_json(path, (read_json(path) if Path(path).exists() else {}) | keys)


def copy_of(source=TINY, name="model"):
    return Path(shutil.copytree(source, name))


def sentence_model(name="model"):
    """A sentence-transformers folder: the first token, normalized."""
    folder = copy_of(name=name)
    modules = {"": "Transformer", "1_Pooling": "Pooling", "2_Normalize": "Normalize"}
    write_json(
        folder / "modules.json",
        [
            {"name": kind, "path": path, "type": f"sentence_transformers.models.{kind}"}
            for path, kind in modules.items()
        ],
    )
    write_json(folder / "1_Pooling/config.json", {"pooling_mode_cls_token": True})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 16})
    return folder
