"""Fitting a network for a given time, and going on from where an interrupted fit stopped."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from retivas.arrays import Floats
from retivas.io.atomic import atomic_writer
from retivas.networks.architecture import EncoderDecoder
from retivas.networks.muon import Muon
from retivas.progress import Progress
from retivas.threads import thread_count

type Draw = Callable[[np.random.Generator], list[Floats]]
"""Makes some fresh patches of one size: the input channels, then the planes that the loss reads."""
type Loss = Callable[[Tensor, Tensor], Tensor]
"""Of a batch of outputs, and the patches' planes after the input channels."""

_POOL = 80  # Batches' worth of patches that are shuffled together.
_SAVE_EVERY = 20  # Seconds.
_WARM_UP, _PLATEAU = 0.02, 0.25  # Shares of the time. The rate then falls in a line to zero.


def mask_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, which ranks faint pixels, and a little soft Dice, which sharpens edges.

    The labels are a target and its weight, for the first output.
    """
    logits, target, weight = outputs[:, 0], labels[:, 0], labels[:, 1]
    found = logits.sigmoid()
    dice = (2 * (weight * found * target).sum() + 1) / ((weight * (found**2 + target**2)).sum() + 1)
    return cross_entropy(logits, target, weight) / (weight.sum() + 1) + 0.3 * (1 - dice)


def cross_entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The weighted sum over all pixels."""
    return functional.binary_cross_entropy_with_logits(logits, target, weight, reduction="sum")


def fit(
    network: EncoderDecoder,
    draw: Draw,
    *,
    seconds: float,
    rate: float,
    batch: int,
    seed: int,
    checkpoint: Path,
    progress: Progress,
    loss: Loss = mask_loss,
) -> None:
    """Train in place, on a GPU if there is one, until `seconds` have been spent in all."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_num_threads(thread_count())
    network.to(device).train()
    matrices = [p for p in network.parameters() if p.ndim == 2 and p.requires_grad]
    others = [p for p in network.parameters() if p.ndim != 2]
    optimisers = [Muon(matrices), torch.optim.AdamW(others, rate, weight_decay=0)]
    parts: list[torch.nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    spent = 0.0
    if checkpoint.exists():
        spent, *states = torch.load(checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    def save() -> None:
        with atomic_writer(checkpoint) as file:
            torch.save([spent, *(part.state_dict() for part in parts)], file)

    batches = _batches(draw, batch, np.random.default_rng([seed, int(spent)]))
    saved, last = spent, time.monotonic()
    try:
        while spent < seconds:
            share = max(spent / seconds, 1e-3)
            factor = min(share / _WARM_UP, 1, (1 - share) / (1 - _PLATEAU))
            _step(network, optimisers, next(batches).to(device), loss, rate * factor)
            now = time.monotonic()
            # A step takes well under a second; a long gap means that the computer was asleep.
            spent, last = spent + min(now - last, 5), now
            if spent > saved + _SAVE_EVERY:
                save()
                saved = spent
            progress("Training (seconds)", int(min(spent, seconds)), int(seconds))
    finally:
        save()
    network.cpu().eval()


def _step(
    network: EncoderDecoder,
    optimisers: list[torch.optim.Optimizer],
    patches: Tensor,
    loss: Loss,
    rate: float,
) -> None:
    inputs, labels = patches[:, : network.channels], patches[:, network.channels :]
    with torch.autocast(patches.device.type, torch.bfloat16, _has_bfloat16(patches.device)):
        outputs = network(inputs.contiguous(memory_format=torch.channels_last))
    torch.autograd.backward(loss(outputs.float(), labels))
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()


def _has_bfloat16(device: torch.device) -> bool:
    """Where the processor has to emulate bfloat16, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _batches(draw: Draw, size: int, random: np.random.Generator) -> Iterator[Tensor]:
    """The pool starts small and grows, so that training starts at once."""
    pool: list[Floats] = []
    wanted = size
    while True:
        wanted = min(wanted + size, _POOL * size)
        while len(pool) < wanted:
            pool.extend(draw(random))
        picks = [pool.pop(random.integers(len(pool))) for _ in range(size)]
        yield torch.from_numpy(np.stack(picks))
