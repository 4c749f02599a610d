"""Nothing that tapegrad did not write is replaced or removed unasked."""

import subprocess
from pathlib import Path

import pytest
from support.fixtures import FAMILIES, PROGRAM, TINY
from support.folders import copy_of, update_json
from support.programs import files_in, run

import tapegrad as tg

TRAIN = [PROGRAM, "train", f"--model_name_or_path={TINY}", "--output_dir=out", "--max_steps=2"]
REVIEWS = "--train_file=reviews.csv"
RESUME = [*TRAIN, REVIEWS, "--resume_from_checkpoint"]
EMBED = [PROGRAM, "embed", "--model_name_or_path=model", "--test_file=reviews.csv"]
OWN = '{"step":1,"text":"a good film","label":"positive"}\n'
NAMES = "vocab.json merges.txt added_tokens.json special_tokens_map.json metrics.jsonl".split()


@pytest.mark.parametrize("name", NAMES)
def test_a_new_run_leaves_a_users_file_alone(name):
    Path("out").mkdir()
    Path("out", name).write_text(OWN)
    assert name in run(*TRAIN, REVIEWS, status=1).stderr
    assert files_in("out") == {name: OWN.encode()}


@pytest.mark.parametrize("name", ["metrics.jsonl", "vocab.json"])
def test_data_in_the_output_folder_outlasts_even_overwriting(name):
    Path("out").mkdir()
    Path("out", name).write_text(OWN)
    Path("link.jsonl").symlink_to(f"out/{name}")
    for file in (f"out/{name}", "link.jsonl"):
        result = run(*TRAIN, "--train_file", file, "--overwrite_output_dir", status=1)
        assert "would be overwritten" in result.stderr
        with pytest.raises(ValueError, match="would be overwritten"):
            tg.finetune(TINY, file, output_dir="out", overwrite_output_dir=True)
    assert files_in("out") == {name: OWN.encode()}


def test_resuming_keeps_what_was_added_to_the_folder():
    run(*TRAIN, REVIEWS)
    added = {"README.md": "## Notes\n", "metrics.jsonl": "a remark\n", "vocab.json": OWN}
    added["checkpoint-1.h5"] = "another program's"
    for name, text in added.items():
        with Path("out", name).open("a") as file:
            file.write(text)
    run(*(x for x in RESUME if x != "--max_steps=2"), "--max_steps=3", "--save_total_limit=1")
    for name, text in added.items():
        assert text in Path("out", name).read_text()
    assert "| steps | 3 |" in Path("out/README.md").read_text()


def test_a_card_that_was_edited_stays_as_it_is():
    run(*TRAIN, REVIEWS)
    card = Path("out/README.md").read_text().replace("library_name", "license: mit\nlibrary_name")
    Path("out/README.md").write_text(card)
    assert "stays as it is" in run(*RESUME).stderr
    assert Path("out/README.md").read_text() == card


@pytest.mark.parametrize("name", ["added_tokens.json", "tokenizer_config.json", "config.json"])
def test_resuming_is_refused_at_once_if_saving_would_lose_a_file(name):
    run(*TRAIN, REVIEWS)
    Path("out", name).write_text("{}")
    before = files_in("out")
    assert f"{name} is not as this run wrote it" in run(*RESUME, status=1).stderr
    assert files_in("out") == before


@pytest.mark.parametrize(
    "flags",
    [
        "--output_file=model/model.safetensors",
        "--output_file=model/tokenizer.json",
        "--output_file=v.npy --config=c.json --profile=c.json",
        "--output_file=v.npy --memory_log=hard_link",
        "--output_file=v.npy --profile=./v.npy",
        "--output_file=hub/models--a--b/snapshots/0/config.json",
    ],
)
def test_an_output_never_replaces_an_input_or_another_output(flags):
    copy_of()
    Path("c.json").write_text("{}")
    Path("hard_link").hardlink_to("model/vocab.txt")
    before = files_in("."), files_in("model")
    assert "choose another path" in run(*EMBED, *flags.split(), status=1).stderr
    assert (files_in("."), files_in("model")) == before


def test_an_output_never_replaces_standard_input():
    copy_of()
    before = files_in(".")
    with Path("reviews.csv").open() as texts:
        run(*EMBED[:3], "--test_file=-", "--output_file=reviews.csv", stdin=texts, status=1)
    assert files_in(".") == before


def test_a_link_to_standard_output_is_not_replaced():
    copy_of()
    Path("link").symlink_to("/dev/stdout")
    with Path("redirected").open("w") as file:
        result = subprocess.run([*EMBED, "--output_file=link"], stdout=file, check=False)
    assert result.returncode == 1
    assert Path("link").is_symlink()


@pytest.mark.parametrize("flag", ["--profile", "--memory_log", "--report_file"])
def test_no_other_output_replaces_a_runs_own_files(flag):
    run(*TRAIN, REVIEWS)
    before = files_in("out")
    run(*RESUME, flag, "out/checkpoint-2.h5", status=1)
    assert files_in("out") == before


def test_resuming_keeps_files_that_only_share_a_name_with_the_tokenizers():
    options = {"output_dir": "out", "max_steps": 1, "ignore_mismatched_sizes": True}
    tg.finetune(FAMILIES["roberta"], "reviews.csv", **options)
    names = ["vocab.json", "merges.txt", "normalizer.json"]
    for name in names:
        Path("out", name).write_text(OWN)
    tg.finetune(FAMILIES["roberta"], "reviews.csv", resume_from_checkpoint=True, **options)
    assert [Path("out", name).read_text() for name in names] == [OWN] * 3


def test_resuming_never_undoes_an_edit_of_the_config():
    run(*TRAIN, REVIEWS)
    update_json("out/config.json", id2label=dict(enumerate("abc")))
    assert "config.json is not as this run wrote it" in run(*RESUME, status=1).stderr


def test_python_writes_neither_into_the_hub_cache_nor_a_checkpoint_over_a_model():
    model = tg.models.AutoModel.from_pretrained(copy_of())
    with pytest.raises(ValueError, match="a model's file"):
        tg.save_checkpoint("model/model.safetensors", model)
    with pytest.raises(ValueError, match="hub cache"):
        model.save_pretrained("hub/models--a--b/snapshots/0")
