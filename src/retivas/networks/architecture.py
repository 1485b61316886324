"""The encoder-decoder, in PyTorch. Only training imports this."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Level(NamedTuple):
    """One resolution of a network."""

    width: int
    """Channels: a multiple of 16, which vector units fill."""
    encoder_depth: int
    decoder_depth: int = 0
    """The coarsest level has no decoder."""


LEVELS = Level(32, 1, 2), Level(48, 2, 1), Level(64, 2, 2), Level(96, 3, 1), Level(96, 2)


class Convolution(nn.Module):
    """A convolution and batch normalisation. Its weight is a matrix, which Muon needs."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.size, self.stride, self.padding = size, stride, (size - stride + 1) // 2
        self.weight = nn.Parameter(nn.init.orthogonal_(torch.empty(outputs, size * size * inputs)))
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), self.size, self.size, -1).permute(0, 3, 1, 2)
        x = functional.conv2d(x, kernel, stride=self.stride, padding=self.padding)
        return torch.as_tensor(self.norm(x))


class Residual(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(width, width) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for layer in self.layers[:-1]:
            y = layer(y).relu_()
        return torch.relu_(self.layers[-1](y) + x)


class EncoderDecoder(nn.Module):
    """(batch, channels, height, width) to (batch, outputs, height, width).

    The stem has a stride and the head is a pixel shuffle, so no convolution runs at full size.
    Each level after the first halves the size again, so sides are multiples of `multiple`.
    """

    def __init__(
        self,
        channels: int,
        *,
        outputs: int = 1,
        stride: int = 2,
        levels: Sequence[Level] = LEVELS[:4],
    ) -> None:
        super().__init__()
        self.channels, self.stride = channels, stride
        self.multiple = stride * 2 ** (len(levels) - 1)
        widths, encoder_depths, decoder_depths = zip(*levels, strict=True)
        steps = list(pairwise(widths))
        self.down = nn.ModuleList([Convolution(channels, widths[0], stride + 4, stride)])
        self.down.extend(Convolution(fine, coarse, stride=2) for fine, coarse in steps)
        self.encode = nn.ModuleList(map(Residual, widths, encoder_depths, strict=True))
        self.up = nn.ModuleList(Convolution(coarse, fine, size=1) for fine, coarse in steps)
        self.decode = nn.ModuleList(map(Residual, widths[:-1], decoder_depths[:-1], strict=True))
        self.head = nn.Conv2d(widths[0], outputs * stride**2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for down, encode in zip(self.down, self.encode, strict=True):
            x = encode(down(x).relu_())
            skips.append(x)
        for level in reversed(range(len(self.up))):
            x = functional.interpolate(self.up[level](x), scale_factor=2)
            x = self.decode[level](x + skips[level])
        return functional.pixel_shuffle(self.head(x), self.stride)


def vessel_network() -> EncoderDecoder:
    """The network of the `net` method."""
    return EncoderDecoder(1)
