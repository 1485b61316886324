"""Splitting a trained network's 3 by 3 convolutions into a column and a row, with few channels.

The idea is that of Jaderberg et al. 2014 (https://doi.org/10.5244/C.28.88). Errors are
weighed by the inputs that a layer really gets, and by how much each output moves the result.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from retivas.networks.architecture import Convolution, EncoderDecoder

_LARGEST_WEIGHT = 64  # In ONNX Runtime's reduced range.


class Separable(nn.Module):
    """A 3 by 1 convolution, then a 1 by 3 one. Its weights are matrices, which Muon needs."""

    def __init__(self, column: Tensor, row: Tensor, bias: Tensor, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.column, self.row, self.bias = (
            nn.Parameter(values.float().contiguous()) for values in (column, row, bias)
        )

    def forward(self, x: Tensor) -> Tensor:
        column = _rounded(self.column).view(len(self.column), 3, 1, -1).permute(0, 3, 1, 2)
        row = _rounded(self.row).view(len(self.row), 1, 3, -1).permute(0, 3, 1, 2)
        x = functional.conv2d(x, column, None, (self.stride, 1), (1, 0))
        return functional.conv2d(x, row, self.bias, (1, self.stride), (0, 1))


def _rounded(weight: Tensor) -> Tensor:
    """As `quantize` will round it, which would otherwise move the mask's area by 2%.

    The gradient passes as if nothing were rounded.
    """
    steps = weight.abs().amax(1, keepdim=True) / _LARGEST_WEIGHT
    return weight + ((weight / steps).round() * steps - weight).detach()


class FrozenNorm(nn.BatchNorm2d):
    """It keeps its statistics in training. Those of a small batch would only add noise."""

    def train(self, mode: bool = True) -> FrozenNorm:
        return super().train(False)


@dataclass
class Traffic:
    """Sums over the pixels that a convolution saw. A window is ordered by column, row, channel."""

    count: int = 0
    windows: Tensor | float = 0
    products: Tensor | float = 0
    """Of each window with itself."""
    influence: Tensor | float = 0
    """Products of the gradients at the outputs."""

    def watch(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        windows = inputs[0].detach().unfold(2, 3, 3).unfold(3, 3, 3).permute(0, 2, 3, 5, 4, 1)
        rows = windows.flatten(3).flatten(0, 2)
        self.count += len(rows)
        self.windows += rows.sum(0).double()
        self.products += (rows.T @ rows).double()
        output.register_hook(self._add_gradient)
        return output.clone()  # What follows works in place.

    def _add_gradient(self, gradient: Tensor) -> None:
        rows = gradient.movedim(1, -1).flatten(0, 2)
        self.influence += (rows.T @ rows).double()


def traffic_of(
    network: EncoderDecoder, patches: Tensor, curvature: Callable[[Tensor], Tensor]
) -> dict[str, Traffic]:
    """For each 3 by 3 convolution. `curvature` gives the loss's second derivative at a logit."""
    watched, seen = deepcopy(network).eval(), {}
    for name, layer in watched.named_modules():
        if isinstance(layer, Convolution) and layer.size == 3:
            layer.register_forward_hook(seen.setdefault(name, Traffic()).watch)
    for batch in patches.split(8):
        logits = watched(batch[:, :1].contiguous(memory_format=torch.channels_last))[:, 0]
        sizes = (curvature(logits.detach()) * batch[:, 2]).sqrt()
        logits.backward(sizes * torch.randn_like(logits))
    return seen


def separated(
    network: EncoderDecoder, ranks: Mapping[str, int], traffic: Mapping[str, Traffic]
) -> EncoderDecoder:
    """A copy, in which each layer that is named has that many channels between its halves."""
    result = deepcopy(network).eval()
    for name, rank in ranks.items():
        result.set_submodule(name, _split(network.get_submodule(name), traffic[name], rank))
    for layer in [layer for layer in result.modules() if isinstance(layer, Convolution)]:
        (frozen := FrozenNorm(layer.norm.num_features)).load_state_dict(layer.norm.state_dict())
        layer.norm = frozen.eval()
    return result


def _split(layer: Convolution, seen: Traffic, rank: int) -> Separable:
    norm, outputs = layer.norm, len(layer.weight)
    gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach().double()
    weight = layer.weight.detach().view(outputs, 3, 3, -1).transpose(1, 2).flatten(1)
    weight, mean, squares = gain[:, None] * weight, seen.windows / seen.count, seen.products
    row, column = _factors(weight, squares / seen.count - mean.outer(mean), seen.influence, rank)
    lost = weight - (row @ column).view_as(weight)
    bias = norm.bias.detach() - gain * norm.running_mean + lost @ mean
    one_column = squares[: column.shape[1], : column.shape[1]] / seen.count
    row, column = _balanced(row, column, one_column, seen.influence)
    return Separable(column, row.view(outputs, -1), bias, layer.stride)


def _factors(weight: Tensor, spread: Tensor, influence: Tensor, rank: int) -> list[Tensor]:
    """(outputs * 3, rank) and (rank, 3 * inputs), whose product does the least harm."""
    left, sizes, right = torch.linalg.svd(weight.view(3 * len(weight), -1))
    roots = sizes[:rank].sqrt()
    factors = [left[:, :rank] * roots, roots[:, None] * right[:rank]]
    row, column = (factor.contiguous().requires_grad_() for factor in factors)
    search = torch.optim.LBFGS(
        [row, column], max_iter=300, history_size=20, line_search_fn="strong_wolfe"
    )

    def harm(error: Tensor) -> Tensor:
        return (influence @ error @ spread * error).sum()

    def step() -> Tensor:
        search.zero_grad()
        (loss := harm((row @ column).view_as(weight) - weight) * scale).backward()
        return loss

    scale = 1e3 / harm(weight)
    search.step(step)
    return [row.detach(), column.detach()]


def _balanced(row: Tensor, column: Tensor, squares: Tensor, influence: Tensor) -> list[Tensor]:
    """The same product, with the channels between them mixed so that rounding harms it least."""
    taps = row.view(len(influence), 3, -1)
    weighed = torch.einsum("atr,ab,bts->rs", taps, influence, taps)
    root = torch.linalg.cholesky(column @ squares @ column.T)
    strengths, axes = torch.linalg.eigh(root.T @ weighed @ root)
    turn = nn.init.orthogonal_(torch.empty_like(root))  # It makes all channels about as large.
    unmix = root @ (axes * strengths**-0.25) @ turn
    row, column = row @ unmix, torch.linalg.solve(unmix, column)
    even = (column.norm() / row.norm()).sqrt()
    return [row * even, column / even]
