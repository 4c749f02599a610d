"""Finds how much each token adds to a classifier's logit, by integrated gradients."""

import argparse

import numpy as np

import tapegrad as tg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="distilbert/distilbert-base-uncased-finetuned-sst-2-english")
parser.add_argument("--text", default="the plot is dull, but the cast is wonderful")
parser.add_argument("--steps", type=int, default=512, help="more bring the sum closer")
args = parser.parse_args()

tokenizer = tg.Tokenizer.from_pretrained(args.model)
model = tg.models.AutoModelForSequenceClassification.from_pretrained(args.model)
inputs = tokenizer(args.text, return_tensors="pt")

# The path starts from a text whose words are all padding.
is_word = tg.tensor([word is not None for word in inputs.word_ids()])
embed = model.get_input_embeddings()
start = embed(tg.where(is_word, tokenizer.pad_token_id, inputs.input_ids))
end = embed(inputs.input_ids)
before, after = model(inputs_embeds=tg.cat([start, end])).logits
label = int(after.argmax())

# Gauss-Legendre quadrature, moved to [0, 1]. All the points on the path make one batch.
points, weights = np.polynomial.legendre.leggauss(args.steps)
shares, widths = (tg.tensor(x / 2).float().view(-1, 1, 1) for x in (points + 1, weights))
path = (start + shares * (end - start)).requires_grad_()
with tg.Tape() as tape:
    logits = model(inputs_embeds=path).logits[:, label].sum()
attributions = (widths * tape.gradient(logits, path) * (end - start)).sum((0, 2))

for token, attribution in zip(inputs.tokens(), attributions.tolist(), strict=True):
    print(f"{token:>12} {attribution:+.4f}")
change = after[label] - before[label]
print(f"{model.config.id2label[label]}: sum {attributions.sum():.5f}, change {change:.5f}")
