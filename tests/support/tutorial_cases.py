"""What tutorials ask of a tokenizer and an encoder, the same for tapegrad and Transformers."""

import json
from pathlib import Path

import numpy as np

TEXTS = ["a good film, a fine cast", "the plot was bad"]
WORDS = [["a", "good", "film,", "café"], ["bad", "plots"]]
LONG = "the film is good and the plot is bad and the cast was very fine"


def rows_of(encoding, count):
    """In plain lists. Transformers gives token types only for some models."""
    arrays = {key: x for key, x in encoding.items() if key != "token_type_ids"}
    return [
        {key: x.tolist() if hasattr(x, "tolist") else x for key, x in arrays.items()},
        [
            (encoding.tokens(i), encoding.word_ids(i), encoding.sequence_ids(i))
            for i in range(count)
        ],
    ]


def overflowing(tokenizer, *texts, **options):
    encoding = tokenizer(
        *texts, return_overflowing_tokens=True, return_offsets_mapping=True, padding=True, **options
    )
    return rows_of(encoding, len(encoding["input_ids"]))


def with_added_tokens(tokenizer, before=None):
    """New ids are counted from `before`, the size of the vocabulary without them."""
    before = before or len(tokenizer)
    tokenizer.add_tokens(["goodfilm", "[ENT]"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<turn>"], "eos_token": "<end>"})
    ids = tokenizer.encode("a goodfilm<turn>[ENT] bad<end>")
    kept = tokenizer.convert_ids_to_tokens(ids, skip_special_tokens=True)
    new = [i - before for i in [*ids, tokenizer.eos_token_id] if i >= before]
    return [len(tokenizer) - before, new, [i for i in ids if i < before], len(kept)]


TOKENIZER_CASES = {
    "unpadded": lambda t: rows_of(t(TEXTS, padding=False, return_offsets_mapping=True), 2),
    "one text": lambda t: rows_of(t(TEXTS[0], padding=False), 1),
    "to a length": lambda t: rows_of(t(TEXTS, padding="max_length", max_length=40), 2),
    "to a multiple": lambda t: rows_of(t(TEXTS, padding=True, pad_to_multiple_of=16), 2),
    "pairs": lambda t: rows_of(t(text=TEXTS, text_pair=TEXTS[::-1], padding=True), 2),
    "bare": lambda t: rows_of(t(TEXTS, TEXTS, add_special_tokens=False, padding=True), 2),
    "words": lambda t: rows_of(t(WORDS, is_split_into_words=True, padding=True), 2),
    "one list of words": lambda t: rows_of(
        t(WORDS[0], is_split_into_words=True, padding=False, truncation=True, max_length=5), 1
    ),
    "overflow": lambda t: overflowing(t, [LONG, "bad"], truncation=True, max_length=9, stride=2),
    "overflow of a pair": lambda t: overflowing(
        t, ["bad", "a"], [LONG, "a"], truncation="only_second", max_length=14, stride=3
    ),
    "encode": lambda t: [t.encode(TEXTS[0]), t.encode(*TEXTS, add_special_tokens=False)],
    "tokenize": lambda t: [t.tokenize(LONG), t.convert_tokens_to_ids([*t.tokenize("a"), "§§"])],
    # The tiny ModernBERT has no decoder, so Transformers leaves its bytes as they are.
    "decode": lambda t: [
        text.replace(" Ġ", " ")
        for text in t.batch_decode(
            t([LONG, TEXTS[1]], padding=True)["input_ids"], skip_special_tokens=True
        )
    ],
    "special ids": lambda t: [
        (getattr(t, f"{role}_token"), getattr(t, f"{role}_token_id"))
        for role in ("cls", "sep", "pad", "unk", "mask", "bos", "eos")
    ],
    "added tokens": with_added_tokens,
}


def tokenizer_results(load, name):
    """As JSON, in which tuples and lists are alike."""
    results = {}
    for case, run in TOKENIZER_CASES.items():
        # Transformers ignores ModernBERT's add_prefix_space, and runs its words together.
        if "words" in case and "modernbert" in Path(name).name.lower():
            continue
        tokenizer = load(name, add_prefix_space=True) if "words" in case else load(name)
        results[case] = json.dumps(run(tokenizer), sort_keys=True)
    return results


def encoder_results(library, model, takes_positions):
    """Every hidden state and attention at real tokens, from embeddings and from other positions."""
    ids = library.tensor([[5, 9, 7, 12, 6, 8, 11], [6, 10, 5, 7, 4, 4, 4]])
    mask = library.tensor([[1] * 7, [1] * 4 + [0] * 3])
    calls = [{"input_ids": ids}, {"inputs_embeds": model.get_input_embeddings()(ids) * 0.5}]
    if takes_positions:
        calls.append({"input_ids": ids, "position_ids": library.tensor([[2, 3, 5, 8, 9, 9, 4]])})
    parts = []
    for inputs in calls:
        output = model(
            attention_mask=mask, output_hidden_states=True, output_attentions=True, **inputs
        )
        parts += [x[mask == 1] for x in output.hidden_states]
        parts += [x.transpose(1, 2)[mask == 1] for x in output.attentions]
    return np.concatenate([x.detach().numpy().ravel() for x in parts])


def takes_positions(family):
    return family != "deberta"
