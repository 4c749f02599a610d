import copy

import numpy as np
import pytest

import tapegrad as tg
from tapegrad import nn
from tapegrad.optim.lr_scheduler import get_cosine_schedule_with_warmup


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(5, 4)
        self.attention = nn.MultiheadAttention(4, 2, dropout=0.1)
        self.layers = nn.ModuleList([nn.LayerNorm(4), nn.Sequential(nn.GELU(), nn.Dropout(0.1))])
        self.output = nn.Linear(4, 5, bias=False)
        self.output.weight = self.words.weight
        self.register_buffer("offset", tg.zeros(5))

    def forward(self, ids):
        x = self.attention(self.words(ids), attention_mask=ids != 0)
        for layer in self.layers:
            x = layer(x)
        return self.output(x) + self.offset


IDS = tg.tensor([[1, 2, 3], [4, 1, 0]])


def state_of(module):
    return {name: x.tolist() for name, x in module.state_dict().items()}


def test_a_subclass_finds_its_parameters_and_passes_the_gradient_check():
    model = Tagger().to(tg.float64)
    names = [name for name, _ in model.named_parameters() if not name.startswith("attention")]
    assert names == ["words.weight", "layers.0.weight", "layers.0.bias"]
    assert model.state_dict()["offset"].dtype == tg.float64
    assert tg.gradcheck(lambda *_: model(IDS), model.parameters())


def test_evaluation_mode_reaches_every_dropout():
    model = Tagger()
    assert model(IDS).tolist() != model(IDS).tolist()
    assert model.eval()(IDS).tolist() == model(IDS).tolist()


def test_attention_ignores_padding_in_both_its_forms():
    attention = nn.MultiheadAttention(4, 2)
    x, other = tg.randn(2, 3, 4), tg.randn(2, 5, 4)
    padded = attention(x, attention_mask=IDS != 0)
    np.testing.assert_allclose(padded[1, :2], attention(x[1:, :2])[0], atol=1e-6)
    assert not padded[1, 2].any()
    crossed = attention(other, context=x, attention_mask=IDS != 0)
    np.testing.assert_allclose(crossed[1], attention(other[1:], context=x[1:, :2])[0], atol=1e-6)


def test_a_state_loads_whole_or_not_at_all():
    source, target = Tagger(), Tagger()
    before = state_of(target)
    with pytest.raises(ValueError, match="offset is"):
        target.load_state_dict({**source.state_dict(), "offset": np.zeros(2)})
    with pytest.raises(ValueError, match="missing"):
        target.load_state_dict({})
    assert state_of(target) == before
    target.load_state_dict(source.state_dict())
    assert state_of(target) == state_of(source)


def test_a_deep_copy_is_independent():
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
    twin = copy.deepcopy(model)
    nn.init.zeros_(model[0].weight)
    assert len(list(twin.parameters())) == 2
    assert twin[0].weight.any()


def test_parameters_cannot_be_lost_by_accident():
    model = Tagger()
    with pytest.raises(TypeError, match="ModuleList"):
        model.more = [nn.Linear(1, 1)]
    with pytest.raises(TypeError, match="is a parameter"):
        model.words.weight = tg.zeros(5, 4)
    with pytest.raises(TypeError, match="cannot be replaced"):
        model.attention.q_proj = nn.Linear(4, 4)


def test_printing():
    assert repr(nn.Sequential(nn.Linear(2, 3), nn.Sequential(nn.Dropout(0.1)))) == (
        "Sequential(\n"
        "  (0): Linear(in_features=2, out_features=3, bias=True)\n"
        "  (1): Sequential(\n"
        "    (0): Dropout(p=0.1)\n"
        "  )\n"
        ")"
    )


class Run:
    def __init__(self, seed):
        tg.manual_seed(seed)
        self.model = Tagger()
        groups = [
            {"params": self.model.words.weight, "lr": 0.1},
            {"params": self.model.attention.parameters()},
        ]
        self.optimizer = tg.optim.AdamW(groups, lr=0.01)
        self.scheduler = get_cosine_schedule_with_warmup(self.optimizer, 2, 10)

    def train(self, steps):
        for _ in range(steps):
            with tg.Tape() as tape:
                loss = nn.functional.cross_entropy(self.model(IDS).flatten(0, 1), IDS.flatten())
            tape.backward(loss)
            self.optimizer.step()
            self.scheduler.step()
            self.model.zero_grad()
        return state_of(self.model)


def test_a_checkpoint_resumes_bit_for_bit_with_dropout_and_schedule():
    first = Run(seed=1)
    first.train(4)
    tg.save_checkpoint("run.h5", first.model, first.optimizer)
    expected = first.train(4)

    second = Run(seed=2)
    tg.load_checkpoint("run.h5", second.model, second.optimizer)
    assert second.optimizer.step_count == 4
    assert second.train(4) == expected


def test_a_checkpoint_that_does_not_fit_changes_nothing():
    run = Run(seed=1)
    tg.save_checkpoint("run.h5", run.model, run.optimizer)
    before = run.train(3)
    with pytest.raises(ValueError, match="groups"):
        tg.load_checkpoint("run.h5", run.model, tg.optim.AdamW(run.model.parameters()))
    with pytest.raises(FileNotFoundError):
        tg.load_checkpoint("nowhere.h5", run.model)
    assert state_of(run.model) == before


def test_an_optimizers_state_is_a_copy_that_restores_it():
    run = Run(seed=1)
    run.train(3)
    saved, weights = run.optimizer.state_dict(), copy.deepcopy(run.model.state_dict())
    results = []
    for _ in range(2):
        tg.manual_seed(0)
        results.append(run.train(3))
        run.optimizer.load_state_dict(saved)
        run.model.load_state_dict(weights)
    assert results[0] == results[1]


def test_a_group_cannot_have_a_setting_that_would_be_ignored():
    with pytest.raises(ValueError, match="momentum"):
        tg.optim.SGD([{"params": Tagger().parameters(), "momentum": 0.9}])


def test_a_second_scheduler_starts_again_unless_the_optimizer_was_just_restored():
    run = Run(seed=1)
    run.train(4)
    saved = run.optimizer.state_dict()
    assert get_cosine_schedule_with_warmup(run.optimizer, 0, 10).get_last_lr() == [0.1, 0.01]
    run.optimizer.load_state_dict(saved)
    assert get_cosine_schedule_with_warmup(run.optimizer, 2, 10).last_epoch == 4


def test_a_broadcast_tensor_is_never_trained_as_if_its_rows_were_separate():
    shared = tg.zeros(1, 2).expand(3, 2).requires_grad_()
    parameter = nn.Parameter(shared)
    parameter.grad = shared.grad = tg.eye(3)[:, :2]
    tg.optim.SGD([parameter], lr=1).step()
    assert parameter.tolist() == [[-1, 0], [0, -1], [0, 0]]
    with pytest.raises(ValueError, match="broadcast"):
        tg.optim.SGD([shared], lr=1).step()


def test_an_additive_mask_is_refused():
    with pytest.raises(ValueError, match="1 for real tokens"):
        nn.MultiheadAttention(4, 2)(tg.ones(1, 2, 4), attention_mask=[[0, -np.inf]])


def test_hooks_see_and_change_a_call_until_they_are_removed():
    layer, x = tg.nn.Identity(), tg.ones(1)
    before = layer.register_forward_pre_hook(lambda module, args: args[0] + 1)
    after = layer.register_forward_hook(lambda module, args, output: output * 10 + args[0])
    layer.register_forward_hook(lambda *_: None)
    assert tg.nn.Sequential(layer)(x).item() == 22
    before.remove()
    assert layer(x).item() == 11
    after.remove()
    with layer.register_forward_pre_hook(lambda m, a, k: ((k["y"],), {}), with_kwargs=True):
        assert layer(y=x * 5).item() == 5
    assert layer(x).item() == 1


def test_a_module_dict_names_its_parameters_by_key():
    parts = tg.nn.ModuleDict({"a": tg.nn.Linear(1, 1, bias=False), "b": tg.nn.SiLU()})
    parts["c"] = tg.nn.RMSNorm(2)
    del parts["b"]
    assert list(parts) == ["a", "c"]
    assert parts.a is parts["a"]
    assert list(parts.state_dict()) == ["a.weight", "c.weight"]
    with pytest.raises(KeyError, match="taken"):
        parts["train"] = tg.nn.ReLU()


@pytest.mark.parametrize(
    ("name", "function", "options"),
    [
        ("L1Loss", "l1_loss", {}),
        ("MSELoss", "mse_loss", {}),
        ("BCELoss", "binary_cross_entropy", {}),
        ("BCEWithLogitsLoss", "binary_cross_entropy_with_logits", {"pos_weight": tg.arange(3.0)}),
        ("KLDivLoss", "kl_div", {"log_target": True}),
        ("NLLLoss", "nll_loss", {"weight": tg.arange(3.0), "ignore_index": 1}),
        (
            "CrossEntropyLoss",
            "cross_entropy",
            {"weight": tg.arange(3.0), "ignore_index": 1, "label_smoothing": 0.1},
        ),
    ],
)
def test_a_loss_class_passes_on_its_settings(name, function, options):
    x = tg.rand(2, 3)
    y = tg.tensor([2, 1]) if "weight" in options else tg.rand(2, 3)
    expected = getattr(tg.nn.functional, function)(x, y, reduction="none", **options)
    assert getattr(tg.nn, name)(reduction="none", **options)(x, y).tolist() == expected.tolist()


def test_get_scheduler_finds_a_schedule_by_name():
    def rates(*arguments, **steps):
        scheduler = tg.optim.get_scheduler(*arguments, tg.optim.Adam([tg.ones(1)], lr=1), **steps)
        return [scheduler.step() or scheduler.get_last_lr()[0] for _ in range(4)]

    assert rates("linear", num_warmup_steps=2, num_training_steps=4) == [0.5, 1, 0.5, 0]
    assert rates("constant_with_warmup", num_warmup_steps=2) == [0.5, 1, 1, 1]
    assert rates("constant") == [1] * 4
    with pytest.raises(ValueError, match="needs num_training_steps"):
        rates("cosine", num_warmup_steps=0)


def test_a_data_loader_shuffles_each_pass_and_collates_records():
    data = tg.utils.data
    rows = [{"x": np.full(2, i), "pair": (i, 0.5), "text": str(i)} for i in range(7)]
    loader = data.DataLoader(rows, batch_size=3, shuffle=True)
    passes = [[int(text) for batch in loader for text in batch["text"]] for _ in range(2)]
    assert passes[0] != passes[1]
    assert sorted(passes[0]) == sorted(passes[1]) == list(range(7))
    first, _ = data.DataLoader(rows, batch_size=3, drop_last=True)
    assert first["x"].tolist() == [[0, 0], [1, 1], [2, 2]]
    assert [x.dtype for x in first["pair"]] == [tg.int64, tg.float32]
    ((x, y),) = data.DataLoader(data.TensorDataset(tg.eye(2), tg.arange(2)), 5)
    assert (x.tolist(), y.tolist(), len(loader)) == ([[1, 0], [0, 1]], [0, 1], 3)
