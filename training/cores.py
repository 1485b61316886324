"""Fitting one network on every core. PyTorch's own threads gain little on a network this small."""

from copy import deepcopy
from pathlib import Path

import cv2
import torch
from torch import multiprocessing

from retivas.networks.architecture import EncoderDecoder
from retivas.networks.fitting import Draw, fit
from retivas.threads import allowed_cores, work_alone

_STEPS_APART = 4


def fit_on_all_cores(network: EncoderDecoder, draw: Draw, *, folder: Path, **settings) -> None:
    """Each core fits a copy, and every few steps adds its share of the change to `network`.

    The copies are compiled, which needs a C++ compiler. Checkpoints go in `folder`, and the
    `settings` to `fit`.
    """
    if saved := sorted(folder.glob("*.checkpoint")):  # A finished fit takes no more steps.
        network.load_state_dict(torch.load(saved[0], "cpu", weights_only=True)[1])
    lock = multiprocessing.get_context("spawn").Lock()
    multiprocessing.spawn(
        _fit_copy, (network.share_memory(), lock, draw, folder, settings), allowed_cores()
    )
    network.eval()


def _fit_copy(number, shared, lock, draw, folder, settings) -> None:
    work_alone()
    cv2.setNumThreads(1)
    network = deepcopy(shared)
    network.compile()
    common, steps, before = _numbers(shared), 0, None

    def exchange(*_: object) -> None:
        nonlocal steps, before
        own = _numbers(network)
        # This copy's own checkpoint, if it has one, is loaded by now.
        before = before or [tensor.cpu().clone() for tensor in own]
        steps += 1
        if steps % _STEPS_APART == 0:
            with lock:
                for pooled, mine, last in zip(common, own, before, strict=True):
                    pooled.add_(mine.cpu() - last, alpha=1 / allowed_cores())
                    mine.copy_(last.copy_(pooled))

    checkpoint = folder / f"{number}.checkpoint"
    fit(network, draw, seed=number, checkpoint=checkpoint, progress=exchange, **settings)


def _numbers(network: EncoderDecoder) -> list[torch.Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
