"""Each head on each family, and each family's tokenizer, in tapegrad and in Transformers."""

import re
from unittest import mock

import numpy as np
from support.fixtures import VARIANTS
from support.folders import update_json

import tapegrad as tg

HEADS = {
    "classification": ("SequenceClassification", {"num_labels": 3}),
    "multi_label": (
        "SequenceClassification",
        {"num_labels": 4, "problem_type": "multi_label_classification"},
    ),
    "regression": ("SequenceClassification", {"num_labels": 1}),
    "token_classification": (
        "TokenClassification",
        {"id2label": dict(enumerate(["O", "B-x", "I-x"]))},
    ),
    "question_answering": ("QuestionAnswering", {}),
    "masked_lm": ("MaskedLM", {}),
}
# One for each kind of head.
DROPOUT_HEADS = ["classification", "token_classification", "question_answering", "masked_lm"]
AWKWARD_TEXTS = [
    "",
    "Good film, it's  very   fine!",
    " the\tplot\n\nwas 12aaaaa ",
    "caf\u00e9 cafe\u0301 \ufb01ne\xa0cast a\x01a",
    "a中文b 🙂 ▁bad",
    "as was as_ as, \u212b a\u0323\u0307\u0301 \u1100\u1161\u11a8",
    "the <mask> is [MASK]</s>.",
]


def save_model(family, head):
    """Gives the folder `model` a head that is the same in every process."""
    tg.manual_seed(0)
    kind, options = HEADS[head]
    model = getattr(tg.models, f"AutoModelFor{kind}").from_pretrained(
        VARIANTS[family], ignore_mismatched_sizes=True, initializer_range=0.3, **options
    )
    model.save_pretrained("model")


def inputs_for(family, head):
    # Transformers lets padding compete for the ends of an answer, so those rows have none.
    second = "the cast was fine" if head == "question_answering" else "bad"
    inputs = tg.Tokenizer(VARIANTS[family])(
        ["a good film", "a poor plot"], ["the plot is very bad", second], 9
    )
    real = inputs["attention_mask"] == 1
    count = np.arange(real.size).reshape(real.shape)
    return (
        inputs
        | {
            "classification": {"labels": np.array([2, 0])},
            "multi_label": {"labels": np.array([[1, 0, 0, 1], [0, 0, 1, 0]], np.float32)},
            "regression": {"labels": np.array([0.5, -2], np.float32)},
            "token_classification": {"labels": np.where(real & (count % 4 > 0), count % 3, -100)},
            "question_answering": {
                "start_positions": np.array([6, 0]),
                "end_positions": np.array([7, 0]),
            },
            "masked_lm": {"labels": np.where(real & (count % 3 == 1), count + 5, -100)},
        }[head]
    )


def _logits(output, inputs):
    """Those of padding mean nothing."""
    logits = output.end_logits if "end_positions" in inputs else output.logits
    array = logits.detach().numpy()
    return array[inputs["attention_mask"] == 1] if array.ndim == 3 else array


def ours(family, head, device="cpu"):
    """The loss, the logits and every gradient, for the folder `model`."""
    model = getattr(tg.models, f"AutoModelFor{HEADS[head][0]}").from_pretrained("model").to(device)
    inputs = inputs_for(family, head)
    with tg.Tape() as tape:
        loss = model(**inputs).loss
    tape.backward(loss)
    unlabelled = {name: x for name, x in inputs.items() if name != "labels"}
    results = {"loss": loss.numpy(), "logits": _logits(model(**unlabelled), inputs)}
    return results | {name: x.grad.numpy() for name, x in model.named_parameters()}


def theirs(family, head):
    import torch
    import transformers

    kind = getattr(transformers, f"AutoModelFor{HEADS[head][0]}")
    model, report = kind.from_pretrained("model", output_loading_info=True)
    assert not any(report.values()), report
    inputs = inputs_for(family, head)
    tensors = {name: torch.from_numpy(x) for name, x in inputs.items()}
    if family.startswith(("distilbert", "modernbert")):
        del tensors["token_type_ids"]
    output = model(**tensors)
    output.loss.backward()
    results = {"loss": output.loss.detach().numpy(), "logits": _logits(output, inputs)}
    # Of a tied parameter's two names, files have the one that is not the decoder's.
    parameters = model.named_parameters(remove_duplicate=False)
    is_second = re.compile(
        r"\.decoder|^decoder.weight|vocab_projector.weight|generator_lm_head.weight"
    ).search
    return results | {name: x.grad.numpy() for name, x in parameters if not is_second(name)}


def _prepare_dropout(family, head):
    """Gives each dropout its own probability, so that a mix-up shows. Returns one text's ids."""
    save_model(family, head)
    keys = ["hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"]
    if family == "distilbert":
        keys = ["dropout", "attention_dropout", "seq_classif_dropout", "qa_dropout"]
    elif family.startswith("modernbert"):
        keys = ["embedding_dropout", "attention_dropout", "mlp_dropout", "classifier_dropout"]
    elif family.startswith("deberta"):
        keys[2:] = ["cls_dropout", "pooler_dropout"]
    update_json("model/config.json", **{key: 0.2 + i / 10 for i, key in enumerate(keys)})
    return tg.Tokenizer(VARIANTS[family])("the plot is very bad")["input_ids"]


def _all_logits(output):
    names = ["start_logits", "end_logits"] if hasattr(output, "end_logits") else ["logits"]
    return np.concatenate([output[name].detach().numpy().ravel() for name in names])


def ours_in_training(family, head):
    ids = _prepare_dropout(family, head)
    model = getattr(tg.models, f"AutoModelFor{HEADS[head][0]}").from_pretrained("model").train()
    tg.manual_seed(1)
    return _all_logits(model(ids))


def theirs_in_training(family, head):
    """Each dropout that Transformers applies gets the next of our masks, at its own probability."""
    import torch
    import transformers

    def dropout(x, p=0.5, training=True, inplace=False):
        if p == 0:
            return x
        if x.ndim < 4:
            return x * torch.from_numpy(
                tg.nn.functional.dropout(tg.ones(tuple(x.shape)), p).numpy()
            )
        # Uniform attention to the rows of the identity gives the mask, over the length.
        _, heads, length, _ = x.shape
        values = tg.eye(length).unsqueeze(1).expand(length, heads, length).contiguous()
        zeros = tg.zeros_like(values)
        mask = tg.nn.functional.packed_attention(zeros, zeros, values, [length], dropout_p=p)
        return x * torch.from_numpy(mask.transpose(0, 1).numpy()) * length

    ids = _prepare_dropout(family, head)
    kind = getattr(transformers, f"AutoModelFor{HEADS[head][0]}")
    model = kind.from_pretrained("model", attn_implementation="eager").train()
    tg.manual_seed(1)
    with mock.patch("torch.nn.functional.dropout", dropout):
        return _all_logits(model(torch.from_numpy(ids)))


def summary(results):
    """Few enough numbers to store, and still sensitive to each element."""
    weighed = (np.ravel(x) @ np.cos(np.arange(np.size(x))) for _, x in sorted(results.items()))
    return np.fromiter(weighed, np.float32)


def our_tokens(family):
    arrays = tg.Tokenizer(VARIANTS[family])(
        AWKWARD_TEXTS, AWKWARD_TEXTS[::-1], return_offsets_mapping=True
    )
    return np.dstack([arrays[key] for key in ["input_ids", "token_type_ids", "offset_mapping"]])


def their_tokens(family):
    import transformers

    file = VARIANTS[family] / "tokenizer.json"
    tokenizer = (
        transformers.PreTrainedTokenizerFast(tokenizer_file=str(file), pad_token="<pad>")
        if file.exists() and not family.startswith("modernbert")
        else transformers.AutoTokenizer.from_pretrained(VARIANTS[family])
    )
    arrays = tokenizer.backend_tokenizer
    arrays.enable_padding(pad_id=tokenizer.pad_token_id)
    rows = arrays.encode_batch(list(zip(AWKWARD_TEXTS, AWKWARD_TEXTS[::-1], strict=True)))
    return np.dstack(
        [[getattr(row, key) for row in rows] for key in ["ids", "type_ids", "offsets"]]
    )
