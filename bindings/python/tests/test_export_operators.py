"""Models as people write them, each against PyTorch on inputs that the export has not seen."""

import corehum
import numpy as np
import pytest
import torch
from support import Net, in_pytorch, operators_of, with_statistics
from torch import nn
from torch.nn import functional as F

# No two axes are alike, so that a wrong order cannot pass.
IMAGE, SIGNAL, SEQUENCE = (6, 11, 14), (4, 37), (9, 5)


def shuffled(x, groups):
    batch, channels, height, width = x.size()
    return x.view(batch, groups, channels // groups, height, width).transpose(1, 2).contiguous().view(x.shape)


def shuffled_for_onnx(x):
    batch, channels, height, width = x.data.size()
    x = (
        x.reshape(batch * channels // 2, 2, height * width)
        .permute(1, 0, 2)
        .reshape(2, -1, channels // 2, height, width)
    )
    return x[0] * 2 + x[1]


def residual_in_place(self, x):
    y = self.norm(self.conv(x))
    y += x
    y.mul_(0.5)
    return F.relu(y, inplace=True)


def squeeze_and_excite(self, x):
    batch, channels, _, _ = x.shape
    gate = self.up(self.down(F.adaptive_avg_pool2d(x, 1).view(batch, channels)).relu()).sigmoid()
    return x * gate.view(batch, channels, 1, 1).expand_as(x)


def spatial_attention(self, x):
    pooled = torch.cat([x.mean(dim=1, keepdim=True), torch.max(x, dim=1, keepdim=True)[0]], 1)
    return x * torch.sigmoid(self.conv(pooled))


def convolution_into_lstm(self, x):
    x = self.conv(x).permute(0, 3, 1, 2)
    self.rnn.flatten_parameters()
    out, _ = self.rnn(x.reshape(x.size(0), x.size(1), -1))
    return self.head(out[:, -1, :])


def attention_pool(self, x):
    out, _ = self.rnn(x)
    return (torch.softmax(self.score(torch.tanh(out)), dim=1) * out).sum(dim=1)


def attention_by_product(self, x):
    return torch.bmm(F.softmax(x @ self.query, dim=1).unsqueeze(1), x).squeeze(1)


def frozen_backbone(self, x):
    with torch.no_grad():
        x = self.backbone(x)
    return self.head(x)


def explicit_state(self, x):
    state = torch.zeros(2, x.size(0), 7).to(x.device), x.new_zeros(2, x.size(0), 7).type_as(x)
    return self.rnn(x, state)[0][:, -1]


def window_attention(self, x):
    """Attention within shifted windows of three steps, which lie along the batch axis."""
    windows = x.roll(-1, 1).reshape(-1, 3, 5)
    query, key, value = self.qkv(windows).unflatten(-1, (3, 2, 4)).permute(2, 0, 3, 1, 4)
    scores = (query * 0.5 @ key.mT).masked_fill(torch.ones(3, 3).triu(1) > 0, -torch.inf)
    mixed = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
    return (mixed + self.local(mixed.mT).mT).reshape(len(x), 9, 8).roll(1, 1)


def class_token(self, x):
    x = torch.cat([self.token.expand(len(x), -1, -1), self.embed(x)], 1)
    x += self.positions
    return self.encoder(x)[:, 0]


def attend(x, **options):
    heads = x[..., :8].unflatten(-1, (2, 4)).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads.flip(2), heads[..., :3], **options)


def sequence_to_sequence(self, x):
    _, state = self.encoder(x)
    return self.decoder(x.flip(1), state)[0]


def step_by_step(self, x):
    state, out = None, torch.zeros(len(x), 9, 3)
    for step in range(9):
        state = self.cell(x[:, step], state)
        out[:, step] = state
    return out


def write_through_views(x):
    y = 2 * x
    top = y[:, :3]
    y[:, 1:4].relu_()
    y[:, :, 5] = 0
    return y + top.repeat(1, 2, 1, 1)


def frames(self, x):
    """Each channel is convolved alone, and then read as a sequence of its own."""
    features = self.layers(x.reshape(-1, 1, *x.shape[2:])).flatten(2).mT
    return self.rnn(features)[1].transpose(0, 1).reshape(len(x), -1)


def lstm(function, **options):
    return Net(lambda self, x: function(*self.rnn(x)), rnn=nn.LSTM(5, 7, batch_first=True, **options)), SEQUENCE


def gru(function, **options):
    return Net(lambda self, x: function(*self.rnn(x)), rnn=nn.GRU(5, 7, batch_first=True, **options)), SEQUENCE


def each(*functions, shape=IMAGE):
    return plain(lambda x: torch.cat([function(x).reshape(len(x), -1) for function in functions], 1), shape)


def plain(function, shape=IMAGE):
    return Net(lambda _, x: function(x)), shape


def chain(shape, *layers):
    return nn.Sequential(*layers), shape


CASES = {
    "flatten order": lambda: chain(IMAGE, nn.Conv2d(6, 5, (3, 2)), nn.Flatten(), nn.Dropout(), nn.Linear(585, 3)),
    "conv options": lambda: chain(IMAGE, nn.Conv2d(6, 9, (2, 3), (2, 1), (1, 2), (1, 2), groups=3, bias=False)),
    "same padding": lambda: chain(IMAGE, nn.Conv2d(6, 4, (3, 5), padding="same"), nn.Conv2d(4, 2, 2, padding="valid")),
    "padding modes": lambda: chain(
        IMAGE, *(nn.Conv2d(6, 6, 5, padding=2, padding_mode=mode) for mode in ("reflect", "replicate", "circular"))
    ),
    "zero pad": lambda: chain(
        IMAGE, nn.ZeroPad2d((0, 1, 2, 3)), nn.Conv2d(6, 4, 3, 2), nn.ConstantPad2d((1, -1, 0, 2), 3)
    ),
    "causal conv": lambda: chain(SIGNAL, nn.ConstantPad1d((4, 0), 0), nn.Conv1d(4, 6, 3, dilation=2), nn.PReLU(6)),
    "1-d network": lambda: chain(
        SIGNAL, nn.Conv1d(4, 8, 7, 2, 3), nn.BatchNorm1d(8), nn.ReLU(), nn.MaxPool1d(3, 2, 1), nn.AvgPool1d(2)
    ),
    "batch norm eps": lambda: chain(
        IMAGE, nn.BatchNorm2d(6, eps=0.3), nn.Conv2d(6, 4, 3, padding=1), nn.BatchNorm2d(4, eps=1e-3, affine=False)
    ),
    "batch norm of a vector": lambda: chain((12,), nn.Linear(12, 9), nn.BatchNorm1d(9), nn.Tanh(), nn.Linear(9, 2)),
    "layer norm": lambda: chain(IMAGE, nn.LayerNorm(14, eps=0.2), nn.Linear(14, 5), nn.LayerNorm([11, 5], bias=False)),
    "layer norm of everything": lambda: chain(SIGNAL, nn.LayerNorm(SIGNAL), nn.LayerNorm(37, elementwise_affine=False)),
    "weight norm": lambda: chain(SIGNAL, nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 3, 3))),
    "ceil mode": lambda: chain(IMAGE, nn.MaxPool2d(2, ceil_mode=True), nn.AvgPool2d(3, 2, 1, ceil_mode=True)),
    "pool options": lambda: chain(
        IMAGE, nn.MaxPool2d((2, 3), (1, 2), (1, 0), (2, 1)), nn.AvgPool2d((3, 2), 1, 1, count_include_pad=False)
    ),
    "adaptive pools": lambda: chain(IMAGE, nn.AdaptiveAvgPool2d((4, 6)), nn.AdaptiveMaxPool2d((2, 2))),
    "uneven adaptive max pool": lambda: chain(IMAGE, nn.AdaptiveMaxPool2d((4, 5))),
    "long reflection": lambda: chain((2, 700), nn.ReflectionPad1d(600)),
    "global pools": lambda: plain(lambda x: F.adaptive_max_pool2d(x, 1) + F.avg_pool2d(x, x.shape[2:])),
    "activations": lambda: plain(
        lambda x: torch.stack(
            [f(4 * x) for f in (F.relu6, F.silu, F.hardswish, F.hardsigmoid, F.hardtanh, F.leaky_relu, torch.abs)], 1
        )
    ),
    "gelu": lambda: plain(lambda x: torch.stack([F.gelu(3 * x), F.gelu(3 * x, approximate="tanh")], 1)),
    "arithmetic": lambda: plain(lambda x: (1 - x / 3).clamp(min=0.5) ** 2 - torch.add(x, -x.clamp(max=0.2), alpha=3)),
    "normalised input": lambda: plain(lambda x: (x - torch.arange(6.0).view(6, 1, 1)) / torch.arange(1.0, 15.0)),
    "reductions": lambda: plain(
        lambda x: x.mean(2) + x.amax(2) + x.sum((1, 2)).unsqueeze(1) + x.mean([1, 3])[:, :1, None]
    ),
    "softmax": lambda: plain(lambda x: x.softmax(1) + F.softmax(x, dim=-2)),
    "view shuffle": lambda: plain(lambda x: shuffled(x, 3) + F.channel_shuffle(x, 2)),
    "shuffle through the batch axis": lambda: plain(shuffled_for_onnx),
    "chunks": lambda: plain(lambda x: torch.cat([*x.chunk(4, 1)[::-1], *torch.split(x, [1, 5], dim=1)[::-1]], 1)),
    "slices": lambda: plain(
        lambda x: x[:, 1::2, -4:, :-3][..., 2] + x[:, [5, 0, 1], 3, 4:8] + sum(x.unbind(1))[:, :3, :4]
    ),
    "permutations": lambda: plain(lambda x: x.permute(0, 3, 1, 2).flip(2).movedim(1, -1).mT.flatten(1, 2)),
    "grey to colour": lambda: plain(
        lambda x: x.unsqueeze(1).repeat(1, 3, 1, 1) + x[:, None].expand(-1, 3, -1, -1), SIGNAL
    ),
    "identity": lambda: chain(SIGNAL, nn.Identity()),
    "residual in place": lambda: (Net(residual_in_place, conv=nn.Conv2d(6, 6, 3, 1, 1), norm=nn.BatchNorm2d(6)), IMAGE),
    "squeeze and excite": lambda: (Net(squeeze_and_excite, down=nn.Linear(6, 2), up=nn.Linear(2, 6)), IMAGE),
    "spatial attention": lambda: (Net(spatial_attention, conv=nn.Conv2d(2, 1, 7, padding=3)), IMAGE),
    "shared and reserved names": lambda: (
        Net(
            lambda self, x: self.logits(self.input_0(self.input_0(x)) @ self.matrix),
            input_0=nn.Linear(5, 5),
            matrix=nn.Parameter(torch.randn(5, 4)),
            logits=nn.Linear(4, 3),
            unused=nn.GRU(2, 2),
        ),
        SEQUENCE,
    ),
    "normalised sequence": lambda: (Net(lambda self, x: self.norm(x.mT).mT, norm=nn.BatchNorm1d(5)), SEQUENCE),
    "lstm sequence": lambda: lstm(lambda out, _: out, num_layers=2, bidirectional=True, dropout=0.5),
    "lstm last output": lambda: lstm(lambda out, _: out[:, -1], bidirectional=True),
    "lstm final state": lambda: lstm(lambda _, state: torch.cat((state[0][-2], state[0][-1]), 1), bidirectional=True),
    "lstm stacked final state": lambda: lstm(lambda _, state: state[0][-1], num_layers=3, bias=False),
    "lstm every state": lambda: lstm(
        lambda _, state: state[0].transpose(0, 1).flatten(1), num_layers=2, bidirectional=True
    ),
    "lstm both results": lambda: lstm(lambda out, state: out.mean(1) + state[0].squeeze(0)),
    "lstm time first": lambda: (Net(lambda self, x: self.rnn(x.permute(2, 0, 1))[0][-1], rnn=nn.LSTM(4, 6)), SIGNAL),
    "lstm explicit state": lambda: (Net(explicit_state, rnn=nn.LSTM(5, 7, 2, batch_first=True)), SEQUENCE),
    "lstm attention": lambda: (
        Net(attention_pool, rnn=nn.LSTM(5, 7, batch_first=True), score=nn.Linear(7, 1)),
        SEQUENCE,
    ),
    "attention by product": lambda: (Net(attention_by_product, query=nn.Parameter(torch.randn(5))), SEQUENCE),
    "frozen backbone": lambda: (Net(frozen_backbone, backbone=nn.Conv1d(4, 3, 3), head=nn.Linear(35, 2)), SIGNAL),
    "convolution into lstm": lambda: (
        Net(convolution_into_lstm, conv=nn.Conv2d(6, 2, 3), rnn=nn.LSTM(18, 8, batch_first=True), head=nn.Linear(8, 3)),
        IMAGE,
    ),
    "lstm cell states": lambda: lstm(
        lambda _, state: torch.cat(state).transpose(0, 1), num_layers=2, bidirectional=True
    ),
    "lstm from another's states": lambda: (
        Net(sequence_to_sequence, **{name: nn.LSTM(5, 7, 2, batch_first=True) for name in ("encoder", "decoder")}),
        SEQUENCE,
    ),
    "gru sequence": lambda: gru(lambda out, _: out, num_layers=2, bidirectional=True),
    "gru final state": lambda: gru(lambda _, state: state[-1], num_layers=2, bias=False),
    "gru from a learnt state": lambda: (
        Net(
            lambda self, x: self.rnn(x.transpose(0, 1), self.start.repeat(1, len(x), 1))[0].transpose(0, 1),
            rnn=nn.GRU(5, 7, bidirectional=True),
            start=nn.Parameter(torch.randn(2, 1, 7)),
        ),
        SEQUENCE,
    ),
    "gru cell": lambda: (Net(step_by_step, cell=nn.GRUCell(5, 3)), SEQUENCE),
    "plain rnn": lambda: (Net(lambda self, x: self.rnn(x)[0], rnn=nn.RNN(5, 3, batch_first=True)), SEQUENCE),
    "frames of signals": lambda: (
        Net(
            frames,
            layers=nn.Sequential(nn.Conv1d(1, 6, 5, 3, 2), nn.BatchNorm1d(6), nn.MaxPool1d(2), nn.GroupNorm(2, 6)),
            rnn=nn.GRU(6, 3, batch_first=True, bidirectional=True),
        ),
        SIGNAL,
    ),
    "frames of images": lambda: (
        Net(
            frames,
            layers=nn.Sequential(nn.Conv2d(1, 5, 3, 2, 1), nn.AvgPool2d(2), nn.ConvTranspose2d(5, 4, 3, 2, 1)),
            rnn=nn.GRU(4, 3, batch_first=True),
        ),
        IMAGE,
    ),
    "transposed convolutions": lambda: chain(
        IMAGE,
        nn.ConvTranspose2d(6, 9, (3, 2), (2, 3), (1, 0), (1, 2), groups=3, dilation=(1, 2)),
        nn.BatchNorm2d(9),
        nn.ELU(0.7),
        nn.ConvTranspose2d(9, 1, 4, 2, 1),
    ),
    "transposed in one dimension": lambda: chain(
        SIGNAL, nn.ConvTranspose1d(4, 8, 7, 3, 2), nn.ConvTranspose1d(8, 2, 2)
    ),
    "upsampling": lambda: each(
        nn.Upsample(scale_factor=2),
        nn.Upsample((7, 33)),
        nn.Upsample(scale_factor=1.7),
        nn.Upsample((20, 9), mode="nearest-exact"),
        nn.Upsample(scale_factor=1.7, mode="bilinear"),
        nn.Upsample((22, 5), mode="bilinear", align_corners=True),
        lambda x: F.interpolate(x[:, 0], 40, mode="linear"),
        lambda x: F.pixel_shuffle(x[:, :4], 2),
    ),
    "group and instance norms": lambda: (
        Net(
            lambda self, x: self.groups(x) + self.own(x) + self.tracked(x) + F.rms_norm(x, [14]),
            groups=nn.GroupNorm(2, 6),
            own=nn.InstanceNorm2d(6, eps=0.1, affine=True),
            tracked=nn.InstanceNorm2d(6, track_running_stats=True),
        ),
        IMAGE,
    ),
    "smooth activations": lambda: each(
        F.selu, nn.CELU(2), F.softplus, nn.Softplus(3), F.mish, F.logsigmoid, F.softsign, F.glu, torch.erf, torch.expm1
    ),
    "roots and logarithms": lambda: each(
        *(lambda x, f=f: f(x.abs() + 0.1) for f in (torch.sqrt, torch.rsqrt, torch.log, torch.log10, torch.log1p)),
        lambda x: x.exp() / (1 + x**4) + x**3 + (x * x) ** 0.3 + 2**x + 1 / (x.abs() + 1) ** x.tanh(),
    ),
    "soft threshold": lambda: each(
        lambda x: x.sign() * torch.max(x.abs() - x.abs().mean((2, 3), keepdim=True), torch.zeros_like(x)),
        F.softshrink,
    ),
    "comparisons": lambda: each(
        lambda x: torch.where(x > 0, x.sqrt(), torch.minimum(x, x.flip(1))),
        lambda x: x * ((x <= 1) & ~(x < -1) | (x == x.amax(1, keepdim=True))),
        lambda x: x.relu().bool().float() + (x != x.clamp(x[:, :1], None)),
        torch.round,
        torch.ceil,
    ),
    "statistics": lambda: each(
        lambda x: (x - x.mean((1, 2, 3), keepdim=True)) / x.std((1, 2, 3), keepdim=True),
        lambda x: x.var(1, unbiased=False) + x.min(1)[0] + x.logsumexp(1) + x.norm(1, 1),
        lambda x: torch.mul(*torch.std_mean(x, -1)) + torch.linalg.norm(x, dim=-1),
        lambda x: F.normalize(x) + x.log_softmax(2),
        lambda x: F.cosine_similarity(x[:, :3], x[:, 3:]),
    ),
    "products": lambda: each(
        lambda x: x @ x.mT[:, :1],
        lambda x: torch.linspace(-1, 1, 33).view(3, 11) @ x,
        lambda x: torch.baddbmm(x[:, 0, :, :11], x[:, 1], x[:, 2].mT, beta=0.5, alpha=2),
        lambda x: torch.einsum("bchw,bdhw->bdc", x, x[:, :2]),
        lambda x: torch.einsum("...hw,wk,...h->...k", x, torch.eye(14, 3), x[..., 0]),
    ),
    "scaled dot products": lambda: each(
        attend,
        lambda x: attend(x, is_causal=True, scale=0.3),
        lambda x: attend(x, attn_mask=torch.linspace(-2, 2, 16).view(4, 4)),
        lambda x: attend(x, attn_mask=x[:, None, :, :4] >= x[:, None, :, :1]),
        shape=SIGNAL,
    ),
    "multi-head attention": lambda: (
        Net(
            lambda self, x: torch.cat(self.attention(x[:, :4, :4], x, x), 2),
            attention=nn.MultiheadAttention(4, 2, kdim=5, vdim=5, batch_first=True),
        ),
        SEQUENCE,
    ),
    "transformer encoder": lambda: (
        Net(
            class_token,
            embed=nn.Linear(5, 8),
            token=nn.Parameter(torch.randn(1, 1, 8)),
            positions=nn.Parameter(torch.randn(10, 8)),
            encoder=nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 12, batch_first=True), 2),
        ),
        SEQUENCE,
    ),
    "encoder layer": lambda: (nn.TransformerEncoderLayer(8, 2, 12, batch_first=True, norm_first=True), (9, 8)),
    "window attention": lambda: (Net(window_attention, qkv=nn.Linear(5, 24), local=nn.Conv1d(8, 8, 3, 1, 1)), SEQUENCE),
    "patches and indices": lambda: each(
        lambda x: x.unfold(2, 4, 3),
        lambda x: F.unfold(x, 3, stride=2, padding=1),
        lambda x: x[:, [0, 5], :, [2, 1]].transpose(0, 1),
        lambda x: x.repeat_interleave(2, 1).roll((2, -3), (1, 3)),
    ),
    "writes through views": lambda: plain(write_through_views),
}


def exported(case, path):
    module, shape = CASES[case]()
    with_statistics(module, torch.randn(8, *shape))
    return module, shape, corehum.export(module, path, torch.randn(2, *shape))


@pytest.mark.parametrize("case", CASES)
def test_matches_pytorch(case, tmp_path):
    module, shape, _ = exported(case, tmp_path / "model.safetensors")
    model, unseen = corehum.Model(tmp_path / "model.safetensors"), 2 * torch.randn(3, *shape)
    np.testing.assert_allclose(model.forward(unseen), in_pytorch(module, unseen), rtol=1e-4, atol=1e-4, strict=True)
    assert all(stage.agrees for stage in model.verify())


@pytest.mark.parametrize(
    ("case", "operators"),
    [
        (
            "causal conv",
            ["gather", "convolution", "elementwise", "convolution", "elementwise", "elementwise", "gather"],
        ),
        ("lstm final state", 2 * ["convolution", "lstm"]),
        ("normalised sequence", ["convolution"]),
        ("lstm both results", ["convolution", "lstm", "pooling", "elementwise"]),
        (
            "encoder layer",
            ["standardise", "convolution", "attention", "convolution", "standardise", *2 * ["convolution"]],
        ),
        ("lstm stacked final state", 3 * ["convolution", "lstm"]),
        ("squeeze and excite", ["total", "dense", "dense", "gather", "elementwise", "gather"]),
    ],
)
def test_idioms_cost_only_the_operators_that_they_mean(case, operators, tmp_path):
    *_, model = exported(case, tmp_path / "model.safetensors")
    model.save(tmp_path / "model.plan")
    assert operators_of(tmp_path / "model.plan") == operators


def test_the_last_output_and_the_final_state_differ(tmp_path):
    def both(self, x):
        out, (final, _) = self.rnn(x)
        return {"last": out[:, -1], "final": torch.cat([final[0], final[1]], dim=1)}

    module, x = Net(both, rnn=nn.LSTM(5, 7, batch_first=True, bidirectional=True)), torch.randn(1, *SEQUENCE)
    model = corehum.export(module, tmp_path / "model.safetensors", x)
    last, final = model.forward(x), model.forward(x, output="final")
    np.testing.assert_allclose(last[:, :7], final[:, :7], atol=1e-6)
    assert np.abs(last[:, 7:] - final[:, 7:]).max() > 0.01
