"""Writes each family but BERT to tests/fixtures/models with Transformers: random masked LMs, with
small tokenizers of their families' kinds."""

import json
import shutil
import struct
from pathlib import Path

import tokenizers
import torch
import transformers
from tokenizers import models, normalizers, pre_tokenizers, processors, trainers

MODELS = Path(__file__).parents[1] / "fixtures/models"
WORDS = (MODELS / "tiny_bert/vocab.txt").read_text().split()[5:23]
CORPUS = [" ".join(WORDS[i:] + WORDS[:i]) for i in range(len(WORDS))] + ["café 12 aaaa"] * 9
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", tokenizers.AddedToken("<mask>", lstrip=True)]
RULES = {"\ufb01": "fi", "\xa0": " ", "e\u0301": "é", "\x01": ""}


def character_map(rules):
    """A double-array trie that wastes room: the children of each node get 256 units."""
    units, strings, children = [256 << 10, *[0] * 511], b"", {b"": 256}
    for old, new in rules.items():
        key = old.encode()
        for end in range(1, len(key) + 1):
            node = children[key[: end - 1]] ^ key[end - 1]
            if key[:end] not in children:
                children[key[:end]] = len(units)
                units[node] = key[end - 1] | (node ^ len(units)) << 10
                units += [0] * 256
        units[node] |= 1 << 8
        units[children[key]] = len(strings) | 1 << 31
        strings += new.encode() + b"\0"
    return struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + strings


def byte_pairs():
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), True, False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=SPECIALS, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def unigram():
    pieces = sorted({*"▁é12", *"".join(WORDS), "aa", "fi", "ne", *(f"▁{x}" for x in WORDS)})
    scores = [(str(token), 0.0) for token in SPECIALS]
    scores += [(piece, -3 - i % 7 / 2) for i, piece in enumerate(pieces)]
    tokenizer = tokenizers.Tokenizer(models.Unigram(scores, unk_id=3))
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.normalizer = normalizers.Precompiled(character_map(RULES))
    splits = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splits)
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    return tokenizer


def write(name, config):
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(MODELS / name)
    return MODELS / name


sizes = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24, "max_position_embeddings": 32}
folder = write("tiny_distilbert", transformers.DistilBertConfig(vocab_size=43, **sizes))
shutil.copy(MODELS / "tiny_bert/vocab.txt", folder)

sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
sizes |= {"intermediate_size": 24, "max_position_embeddings": 34, "type_vocab_size": 1}
for name, kind, tokenizer in [
    ("tiny_roberta", transformers.RobertaConfig, byte_pairs()),
    ("tiny_xlm_roberta", transformers.XLMRobertaConfig, unigram()),
    ("tiny_camembert", transformers.CamembertConfig, unigram()),
]:
    folder = write(name, kind(vocab_size=tokenizer.get_vocab_size(), **sizes))
    compact = json.dumps(json.loads(tokenizer.to_str()), ensure_ascii=False)
    (folder / "tokenizer.json").write_text(compact + "\n")

sizes |= {"max_position_embeddings": 32, "type_vocab_size": 2, "embedding_size": 12}
folder = write("tiny_electra", transformers.ElectraConfig(vocab_size=43, **sizes))
shutil.copy(MODELS / "tiny_bert/vocab.txt", folder)
(MODELS / "tiny_camembert/tokenizer_config.json").write_text(
    json.dumps({"tokenizer_class": "CamembertTokenizer"}) + "\n"
)
