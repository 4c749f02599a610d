"""Trains a small GPT with rotary positions on the characters of a text, and samples from it."""

import argparse
from pathlib import Path

import tapegrad as tg
import tapegrad.nn.functional as F
from tapegrad import Tensor, nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--text", type=Path, default=Path(__file__).parent / "bert_finetune/sample/train.csv"
)
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--top_k", type=int, default=3)
args = parser.parse_args()
CONTEXT, WIDTH, HEADS, LAYERS, BATCH = 48, 64, 4, 2, 16


def rotate(x: Tensor) -> Tensor:
    """Turns each pair of a head's elements by an angle that grows with the position."""
    length, size = x.shape[-2:]
    angles = tg.outer(tg.arange(length), 10_000 ** -(tg.arange(0, size, 2) / size))
    first, second = x.chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return tg.cat([first * cos - second * sin, first * sin + second * cos], -1)


class Block(nn.Module):
    def __init__(self) -> None:
        self.attention_norm, self.mlp_norm = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.qkv, self.output = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, 6 * WIDTH), nn.Linear(3 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.attention_norm(x)).view(*x.shape[:2], 3, HEADS, -1)
        q, k, v = heads.permute(2, 0, 3, 1, 4).unbind()
        context = F.scaled_dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
        x = x + self.output(context.transpose(1, 2).reshape_as(x))
        gate, value = self.expand(self.mlp_norm(x)).chunk(2, -1)
        result: Tensor = x + self.contract(F.silu(gate) * value)
        return result


text = args.text.read_text(encoding="utf-8")
alphabet = sorted(set(text))
ids = tg.tensor([alphabet.index(character) for character in text])

tg.manual_seed(0)
model = nn.Sequential(
    nn.Embedding(len(alphabet), WIDTH),
    *(Block() for _ in range(LAYERS)),
    nn.RMSNorm(WIDTH),
    nn.Linear(WIDTH, len(alphabet)),
)
optimizer = tg.optim.Adam(model.parameters(), lr=1e-2)
scheduler = tg.optim.get_scheduler("cosine", optimizer, args.steps // 10, args.steps)
for step in range(1, args.steps + 1):
    windows = ids[tg.randint(len(ids) - CONTEXT, (BATCH, 1)) + tg.arange(CONTEXT + 1)]
    with tg.Tape() as tape:
        loss = F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())
    tape.backward(loss)
    optimizer.step()
    scheduler.step()
    optimizer.zero_grad()
    if step % 100 == 0:
        print(f"step {step}  loss {loss:.3f}")

sample = ids[None, :1]
for _ in range(200):
    best = model(sample[:, -CONTEXT:])[:, -1].topk(args.top_k)
    drawn = best.indices.gather(1, best.values.softmax(-1).multinomial(1))
    sample = tg.cat([sample, drawn], 1)
print("sample:", "".join(alphabet[i] for i in sample[0].tolist()))
