"""Writes tests/fixtures/models/tiny_bert with Transformers: a random model and what it computes."""

import json
import string
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertForSequenceClassification

FOLDER = Path(__file__).parents[1] / "fixtures/models/tiny_bert"
WORDS = "good great fine bad awful poor film plot cast the a is was and very . , !".split()
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
VOCABULARY += [*string.digits, *(f"##{digit}" for digit in string.digits)]

torch.manual_seed(0)
config = BertConfig(
    vocab_size=len(VOCABULARY),
    hidden_size=16,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=24,
    max_position_embeddings=32,
    id2label=dict(enumerate(["positive", "negative", "neutral"])),
)
model = BertForSequenceClassification(config).eval()
with torch.no_grad():
    for parameter in model.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
model.save_pretrained(FOLDER)
(FOLDER / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n")
(FOLDER / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}) + "\n")

inputs = {
    "input_ids": torch.tensor([[2, 5, 0, 3, 8, 8, 3], [2, 9, 12, 3, 0, 0, 0]]),
    "attention_mask": torch.tensor([[1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0, 0]]),
    "token_type_ids": torch.tensor([[0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0, 0]]),
}
labels = torch.tensor([2, 0])
output = model.double()(**inputs, labels=labels, output_hidden_states=True)
output.loss.backward()
expected = {
    **inputs,
    "labels": labels,
    "logits": output.logits.detach(),
    "hidden_states": output.hidden_states[-1][inputs["attention_mask"].bool()].detach(),
    **{f"grad/{name}": parameter.grad.float() for name, parameter in model.named_parameters()},
}
save_file(expected, FOLDER.parent / "tiny_bert_expected.safetensors")
