"""Checkpoints as other programs see them, and after they were damaged or tampered with."""

import hashlib
import json
import random
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.fixtures import PROGRAM, TINY
from support.programs import files_in, run

import tapegrad as tg

FLAGS = "--train_file reviews.csv --num_train_epochs 3 --save_steps 2"
TRAIN = f"{PROGRAM} train --model_name_or_path {TINY} {FLAGS}".split()
NEWEST = Path("out/checkpoint-6.h5")


@pytest.fixture(autouse=True)
def finished_run(workplace):
    run(*TRAIN, "--output_dir", "out")


def test_h5py_finds_the_documented_layout():
    weights = tg.models.AutoModelForSequenceClassification.from_pretrained("out").state_dict()
    with h5py.File(NEWEST) as file:
        assert set(file) == {"model", "optimizer", "random", "trainer"}
        assert set(file["model"]) == set(weights)
        for name, weight in weights.items():
            np.testing.assert_array_equal(file["model"][name][()], weight.numpy())
            assert file["optimizer"][name]["exp_avg"].shape == weight.shape
        assert file["optimizer/step"][()] == json.loads(bytes(file["trainer"][()]))["step"] == 6


def test_a_thousand_flips_and_cuts_are_all_caught_by_the_seal():
    model = tg.models.AutoModelForSequenceClassification.from_pretrained("out")
    whole, rng = NEWEST.read_bytes(), random.Random(0)
    for trial in range(1000):
        content = bytearray(whole)
        position = rng.randrange(600 if trial % 10 < 2 else len(whole))
        if trial % 2:
            content[position] ^= 1 << rng.randrange(8)
        else:
            del content[position:]
        Path("bad.h5").write_bytes(content)
        with pytest.raises(ValueError, match=r"bad.h5 .*(damaged|has format version)"):
            tg.load_checkpoint("bad.h5", model)


def test_resuming_passes_over_a_damaged_checkpoint_and_says_so():
    expected = files_in("out")
    damaged = expected[NEWEST.name][:-1]
    NEWEST.write_bytes(damaged)
    resume = [*TRAIN, "--output_dir", "out", "--resume_from_checkpoint"]
    assert "damaged" in run(*resume, NEWEST, status=1).stderr

    said = run(*resume).stderr
    assert "checkpoint-6.h5 is damaged" in said
    assert "Resuming from out/checkpoint-4.h5" in said
    assert files_in("out") == {**expected, "checkpoint-6.h5.damaged": damaged}


def test_resuming_never_passes_over_a_later_format():
    NEWEST.write_bytes(NEWEST.read_bytes().replace(b"version 1", b"version 2", 1))
    result = run(*TRAIN, "--output_dir", "out", "--resume_from_checkpoint", status=1)
    assert "upgrade tapegrad" in result.stderr


def link(file):
    file["odd"] = h5py.ExternalLink("decoy", "data")


def external_storage(file):
    file.create_dataset("odd", (4,), "f4", external=[("decoy", 0, 16)])


def virtual_dataset(file):
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource("decoy", "data", (4,))
    file.create_virtual_dataset("odd", layout)


def unknown_filter(file):
    odd = file.create_dataset("odd", (4,), "f4", compression=32999, allow_unknown_filter=True)
    odd.id.write_direct_chunk((0,), bytes(16))


def terabyte(file):
    file.create_dataset("odd", (1 << 38,), "f4")


@pytest.mark.parametrize(
    "tamper", [link, external_storage, virtual_dataset, unknown_filter, terabyte]
)
def test_a_sealed_file_cannot_reach_beyond_itself(tamper, monkeypatch):
    with h5py.File("decoy", "w") as decoy:
        decoy["data"] = np.ones(4, "f4")
    with h5py.File(NEWEST, "r+", libver=("v110", "v110")) as file:
        tamper(file)
    body = NEWEST.read_bytes()[512:]
    seal = f"tapegrad checkpoint\nversion 1\nsha256 {hashlib.sha256(body).hexdigest()}\n"
    NEWEST.write_bytes(seal.encode().ljust(512, b"\0") + body)

    monkeypatch.setenv("HDF5_PLUGIN_PATH", "decoy_plugins")
    watched = ["strace", "-o", "calls", "--trace=%file", *TRAIN, "--output_dir", "out"]
    result = run(*watched, "--resume_from_checkpoint", status=1)
    assert '"odd"' in result.stderr
    assert "does not allow" in result.stderr
    assert NEWEST.name in Path("calls").read_text()
    assert "decoy" not in Path("calls").read_text()
