"""The encoder-decoder, in PyTorch. Only training imports this."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (32, 48, 64, 96, 96)
"""Channels at each level, from the finest: multiples of 16, which vector units fill."""
_ENCODER_DEPTHS, _DECODER_DEPTHS = (1, 2, 2, 3, 2), (2, 1, 2, 1)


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
        self, channels: int, *, outputs: int = 1, stride: int = 2, levels: int = 4
    ) -> None:
        super().__init__()
        self.channels, self.stride, self.multiple = channels, stride, stride * 2 ** (levels - 1)
        widths = WIDTHS[:levels]
        steps = list(pairwise(widths))
        self.down = nn.ModuleList([Convolution(channels, widths[0], stride + 4, stride)])
        self.down.extend(Convolution(fine, coarse, stride=2) for fine, coarse in steps)
        self.encode = nn.ModuleList(map(Residual, widths, _ENCODER_DEPTHS, strict=False))
        self.up = nn.ModuleList(Convolution(coarse, fine, size=1) for fine, coarse in steps)
        self.decode = nn.ModuleList(map(Residual, widths[:-1], _DECODER_DEPTHS, strict=False))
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
