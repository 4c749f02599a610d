"""Writes each family but BERT to tests/fixtures/models with Transformers: random masked LMs, with
small tokenizers of their families' kinds."""

import io
import json
import shutil
import struct
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto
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


def modernbert_tokenizer():
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    specials = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", tokenizers.AddedToken("[MASK]", lstrip=True)]
    never_in_utf8 = {*map(chr, [0xC0, 0xC1, *range(0xF5, 0x100)])}
    alphabet = sorted({*pre_tokenizers.ByteLevel.alphabet()} - never_in_utf8)
    trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.add_tokens(["   ", "  ", tokenizers.AddedToken("as", single_word=True)])
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 1), ("[SEP]", 2)]
    )
    return tokenizer


def spm_model():
    """With DeBERTa's control pieces, and with RULES in place of NFKC's 200 kB."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=model,
        vocab_size=50,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        minloglevel=2,
        **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
        **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
    )
    proto = ModelProto.FromString(model.getvalue())
    proto.normalizer_spec.precompiled_charsmap = character_map(RULES)
    return proto


def write_tokenizer(folder, tokenizer):
    compact = json.dumps(json.loads(tokenizer.to_str()), ensure_ascii=False)
    (folder / "tokenizer.json").write_text(compact + "\n")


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
    write_tokenizer(write(name, kind(vocab_size=tokenizer.get_vocab_size(), **sizes)), tokenizer)

sizes |= {"max_position_embeddings": 32, "type_vocab_size": 2, "embedding_size": 12}
folder = write("tiny_electra", transformers.ElectraConfig(vocab_size=43, **sizes))
shutil.copy(MODELS / "tiny_bert/vocab.txt", folder)
(MODELS / "tiny_camembert/tokenizer_config.json").write_text(
    json.dumps({"tokenizer_class": "CamembertTokenizer"}) + "\n"
)

sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
sizes |= {"intermediate_size": 24, "max_position_embeddings": 34}
words = (MODELS / "tiny_bert/vocab.txt").read_text().split()[5:]
folder = write("tiny_mpnet", transformers.MPNetConfig(vocab_size=43, **sizes))
(folder / "vocab.txt").write_text(
    "\n".join(["<s>", "<pad>", "</s>", "[UNK]", "<mask>", *words, ""])
)

sizes["max_position_embeddings"] = 32
tokenizer = modernbert_tokenizer()
ids = {
    "pad_token_id": 0,
    "cls_token_id": 1,
    "sep_token_id": 2,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
modernbert = {"vocab_size": tokenizer.get_vocab_size(), "local_attention": 4, **sizes, **ids}
biases = dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True)
for name, changes in {
    "tiny_modernbert": {"classifier_pooling": "mean"},
    "tiny_modernbert_biased": {**biases, "decoder_bias": False, "local_rope_theta": 50},
}.items():
    folder = write(name, transformers.ModernBertConfig(**modernbert, **changes))
    write_tokenizer(folder, tokenizer)
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ["pad", "cls", "sep", "unk", "mask"]}
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **roles}
    (folder / "tokenizer_config.json").write_text(json.dumps(config) + "\n")

# The first is laid out like deberta-v3-base. The second has every option the other way.
proto = spm_model()
deberta = {"vocab_size": len(proto.pieces) + 1, "relative_attention": True, **sizes}
v3 = {"position_buckets": 6, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
v2 = {"max_relative_positions": 3, "conv_kernel_size": 3, "conv_act": "gelu", "legacy": False}
for name, changes in {
    "tiny_deberta": {**v3, "position_biased_input": False},
    "tiny_deberta_convolved": {**v2, "type_vocab_size": 2},
}.items():
    folder = write(name, transformers.DebertaV2Config(pos_att_type="p2c|c2p", **deberta, **changes))
    (folder / "spm.model").write_bytes(proto.SerializeToString())
