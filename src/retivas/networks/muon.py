"""The Muon optimiser (Jordan et al. 2024), in float32.

PyTorch's own multiplies in bfloat16, which takes most of a step on a processor that emulates it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _DECAY = 0.9, 0.03
_QUINTIC, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
_AS_ADAM = 0.2  # The usual size of AdamW's steps, so that both can share a rate (Liu et al. 2025).


class Muon(torch.optim.Optimizer):
    """Nesterov momentum for matrices, with each step made about orthogonal."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if not (state := self.state[matrix]):
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM)
            change = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * _DECAY)
            matrix.sub_(change, alpha=group["lr"] * _AS_ADAM * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        matrix = linear * matrix + (cubic * square + quintic * square @ square) @ matrix
    return matrix
