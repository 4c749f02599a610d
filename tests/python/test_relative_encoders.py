"""What is particular to ModernBERT, MPNet and DeBERTa. test_families.py compares their numbers."""

import re

import numpy as np
import pytest
from support.fixtures import TEXTS, VARIANTS
from support.folders import copy_of, read_json, update_json, write_json
from support.programs import files_in
from support.task_data import examples

import tapegrad as tg

RELATIVE = [name for name in VARIANTS if name.startswith(("mpnet", "modernbert", "deberta"))]
Classifier = tg.models.AutoModelForSequenceClassification


def widened(family):
    """With layers that are wide enough to be rounded, and room for several blocks of queries."""
    tg.manual_seed(0)
    config = tg.models.AutoModel.from_pretrained(VARIANTS[family]).config
    sizes = {"hidden_size": 132, "intermediate_size": 136, "max_position_embeddings": 130}
    if family.startswith("deberta"):
        sizes["pooler_hidden_size"] = 132
    Classifier(config.replace(**sizes)).save_pretrained("wide")
    tg.Tokenizer(VARIANTS[family]).save_pretrained("wide")
    return "wide"


@pytest.mark.parametrize("precision", ["float32", "int16", "int8"])
@pytest.mark.parametrize("family", RELATIVE)
def test_threads_resuming_recomputation_and_batches_change_no_bit(family, precision):
    model, texts = widened(family), [" ".join(TEXTS * 2), *TEXTS]
    options = {"texts": texts, "labels": ["a", "b"] * 5, "max_steps": 4, "dropout": 0.1}
    options |= {"precision": precision, "ignore_mismatched_sizes": True}
    tg.finetune(model, output_dir="whole", **options)
    tg.finetune(model, output_dir="out", callback=lambda report: report.step < 2, **options)
    threads = tg.get_num_threads()
    tg.set_num_threads(3)
    again = {"resume_from_checkpoint": True, "gradient_checkpointing": True}
    tg.finetune(model, output_dir="out", **again, **options)
    tg.set_num_threads(threads)
    embed = tg.Embedder("out", precision=precision)
    assert np.array_equal(embed(texts), np.concatenate([embed(text) for text in texts]))
    assert files_in("whole")["model.safetensors"] == files_in("out")["model.safetensors"]


@pytest.mark.parametrize(
    ("options", "learning"),
    [
        ({"freeze_layers": 1}, r"layers?\.1\.|final_norm"),
        ({"freeze_layers": 2}, "no weight"),
        ({"lora_rank": 2}, r"(Wqkv|\.[qv]|\.query_proj|value_proj)\.weight"),
    ],
)
@pytest.mark.parametrize("family", RELATIVE)
def test_what_learns_under_freezing_and_lora(family, options, learning):
    data = examples("classification")
    tg.finetune(
        VARIANTS[family], **data, output_dir="out", max_steps=3, learning_rate=0.1, **options
    )
    before, after = (
        tg.models.AutoModel.from_pretrained(x).state_dict() for x in (VARIANTS[family], "out")
    )
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    # A key's bias shifts all of a query's scores alike, so its gradient may be zero.
    assert changed | {name for name in before if re.search(r"1.*\.k(ey_proj)?\.bias", name)} >= {
        name for name in before if re.search(learning, name)
    }
    assert all(re.search(learning, name) for name in changed)


@pytest.mark.parametrize("family", RELATIVE)
def test_padding_may_be_at_either_end_but_not_within(family):
    model = tg.models.AutoModel.from_pretrained(VARIANTS[family])
    if family != "deberta_convolved":  # It has absolute positions too.
        padded = model([[1, 7, 8, 9, 1]], [[0, 1, 1, 1, 0]]).last_hidden_state[:, 1:4]
        np.testing.assert_allclose(padded, model([[7, 8, 9]]).last_hidden_state, atol=1e-5)
    with pytest.raises(ValueError, match="attention_mask has some within"):
        model([[7, 8, 9]], [[1, 0, 1]])


def test_deberta_takes_longer_texts_than_it_saw_but_only_when_asked():
    text = " ".join(TEXTS * 2)
    with pytest.warns(UserWarning, match="cut to 32"):
        cut = tg.Embedder(VARIANTS["deberta"])(text)
    assert not np.allclose(cut, tg.Embedder(VARIANTS["deberta"], max_seq_length=200)(text))
    with pytest.raises(ValueError, match="the model's 32 positions"):
        tg.Embedder(VARIANTS["deberta_convolved"], max_seq_length=200)


def test_modernberts_two_spellings_mean_the_same_and_both_are_written():
    older = {"global_attn_every_n_layers": 1, "global_rope_theta": 7, "local_rope_theta": 7}
    newer = {
        "layer_types": ["full_attention"] * 2,
        "rope_parameters": {
            kind: {"rope_type": "default", "rope_theta": 7}
            for kind in ["full_attention", "sliding_attention"]
        },
    }
    folder = copy_of(VARIANTS["modernbert"])
    usual = read_json(folder / "config.json")
    rest = {key: x for key, x in usual.items() if key not in older | newer}
    overruled = {"global_attn_every_n_layers": 2, "global_rope_theta": 9}
    for keys in older, older | {"local_rope_theta": None}, newer, newer | overruled:
        write_json(folder / "config.json", rest | keys)
        tg.models.AutoModel.from_pretrained(folder).save_pretrained("saved")
        saved = read_json("saved/config.json")
        assert {key: saved[key] for key in older | newer} == older | newer
    by_keyword = tg.models.AutoModel.from_pretrained(VARIANTS["modernbert"], **older).config
    assert (
        by_keyword.to_json_string()
        == tg.models.AutoModel.from_pretrained("saved").config.to_json_string()
    )


@pytest.mark.parametrize(
    ("family", "keys", "message"),
    [
        ("modernbert", {"rope_scaling": {"factor": 2}}, "rope_scaling is"),
        ("modernbert", {"rope_parameters": {"full_attention": {"rope_type": "yarn"}}}, '"yarn"'),
        ("modernbert", {"layer_types": ["full_attention"]}, "for each of 2 layers"),
        ("modernbert", {"classifier_pooling": "max"}, "cls or mean"),
        ("modernbert", {"num_attention_heads": 16}, "an even size"),
        ("mpnet", {"relative_attention_num_buckets": 64}, "relative_attention_num_buckets is 64"),
        ("deberta", {"pos_att_type": "c2p|p2p"}, "made of c2p and p2c"),
        ("deberta", {"embedding_size": 8}, "embedding_size is 8"),
        ("deberta", {"position_buckets": 64}, "position_buckets is 64"),
    ],
)
def test_a_setting_that_is_not_implemented_is_refused(family, keys, message):
    update_json(copy_of(VARIANTS[family]) / "config.json", **keys)
    with pytest.raises(ValueError, match=message):
        tg.Embedder("model")


def test_modernberts_classifier_is_not_taken_for_its_masked_lm():
    Classifier.from_pretrained(VARIANTS["modernbert"]).save_pretrained("classifier")
    model = tg.models.AutoModelForMaskedLM.from_pretrained("classifier")
    assert not model.state_dict()["decoder.bias"].numpy().any()


def test_a_damaged_spm_model_is_refused_wherever_it_is_cut():
    file = copy_of(VARIANTS["deberta"]) / "spm.model"
    whole = file.read_bytes()
    for size in [*range(0, 900, 13), len(whole) - 1]:
        file.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"spm\.model: it is cut short"):
            tg.Tokenizer("model")
