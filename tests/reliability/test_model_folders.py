"""Folders that are unusual but valid, and folders whose parts do not agree."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.fixtures import PROGRAM, TEXTS, TINY
from support.programs import files_in, run

import tapegrad as tg

Classifier = tg.models.AutoModelForSequenceClassification
ENCODERS = {
    "F32": lambda x: x.tobytes(),
    "F16": lambda x: x.astype(np.float16).tobytes(),
    "BF16": lambda x: (x.view(np.uint32) >> 16).astype(np.uint16).tobytes(),
}


def weights():
    """The tiny model's, as multiples of 1/64 below 4, which every type holds exactly."""
    tensors = Classifier.from_pretrained(TINY).state_dict()
    return {name: np.round(x.numpy() * 64) / 64 for name, x in tensors.items()}


def write(path, tensors, dtype="F32", misalignment=0):
    header, data = {}, b""
    for name, x in tensors.items():
        begin, data = len(data), data + ENCODERS[dtype](x)
        header[name] = {"dtype": dtype, "shape": x.shape, "data_offsets": [begin, len(data)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8 + misalignment)
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def shard(folder):
    names = {name: f"part-{i % 3}.safetensors" for i, name in enumerate(weights())}
    for file in set(names.values()):
        write(folder / file, {name: x for name, x in weights().items() if names[name] == file})
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": names}))


def link(folder):
    folder.rename("blobs")
    folder.mkdir()
    for file in Path("blobs").iterdir():
        (folder / file.name).symlink_to(".." / file)


def old_name(name):
    name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
    return name.removeprefix("bert.")


@pytest.fixture
def folder():
    shutil.copytree(TINY, "model")
    write("model/model.safetensors", weights())
    return Path("model")


VALID = {
    "unaligned": lambda folder: write(folder / "model.safetensors", weights(), misalignment=1),
    "float16": lambda folder: write(folder / "model.safetensors", weights(), "F16"),
    "bfloat16": lambda folder: write(folder / "model.safetensors", weights(), "BF16", 3),
    "old names": lambda folder: write(
        folder / "model.safetensors", {old_name(name): x for name, x in weights().items()}
    ),
    "shards": shard,
    "links": link,
}


@pytest.mark.parametrize("change", VALID)
def test_an_odd_folder_gives_the_plain_ones_logits(change, folder):
    def results():
        logits = Classifier.from_pretrained(folder)(**tg.Tokenizer(folder)(TEXTS)).logits
        return logits.tolist(), tg.Pipeline(folder)(TEXTS)

    expected = results()
    VALID[change](folder)
    assert results() == expected


@pytest.mark.parametrize("change", VALID)
def test_a_model_can_be_trained_into_its_own_folder(change, folder):
    tg.finetune(folder, "reviews.csv", output_dir="elsewhere")
    VALID[change](folder)
    blobs = files_in("blobs") if change == "links" else None
    tg.finetune(folder, "reviews.csv", output_dir=folder, overwrite_output_dir=True)
    assert tg.Pipeline(folder)(TEXTS) == tg.Pipeline("elsewhere")(TEXTS)
    assert blobs is None or files_in("blobs") == blobs


def without_a_shard(folder):
    shard(folder)
    (folder / "part-1.safetensors").unlink()


def with_more_words(folder):
    (folder / "vocab.txt").write_text((TINY / "vocab.txt").read_text() + "extra\n")


def pickled(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (without_a_shard, "part-1.safetensors: cannot open"),
        (with_more_words, "the model has only 43 word embeddings"),
        (pickled, "not a file that torch.save wrote"),
    ],
)
def test_an_inconsistent_folder_is_refused_before_anything_is_written(change, message, folder):
    change(folder)
    train = f"train --model_name_or_path {folder} --train_file reviews.csv --output_dir out"
    assert message in run(PROGRAM, *train.split(), status=1).stderr
    assert not Path("out").exists()
