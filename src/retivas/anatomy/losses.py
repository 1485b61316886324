"""The networks in PyTorch, and what each is taught. Only training imports this."""

from torch import Tensor
from torch.nn import functional

from retivas.anatomy.inputs import LANDMARK_CELL
from retivas.networks.architecture import EncoderDecoder
from retivas.networks.fitting import cross_entropy


def type_network() -> EncoderDecoder:
    """It has one more level than the vessel network, so that it can follow a vessel further."""
    return EncoderDecoder(4, outputs=2, levels=5)


def type_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """For the patches of `type_patches`."""
    artery, weight, crossing, crossing_weight = labels.unbind(1)
    types = cross_entropy(outputs[:, 0], artery, weight)
    crossings = cross_entropy(outputs[:, 1], crossing, crossing_weight)
    return (types + crossings) / (crossing_weight.sum() + 1)


def landmark_network() -> EncoderDecoder:
    """It works at half the resolution of the vessel network, for a quarter of the cost."""
    return EncoderDecoder(4, outputs=5, stride=LANDMARK_CELL)


def outline_network() -> EncoderDecoder:
    """It starts from the landmark network, and gives only the disc."""
    return EncoderDecoder(4, stride=LANDMARK_CELL)


def landmark_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    """For the patches of `landmark_patches`.

    The outputs are logits of the disc and of the fovea's spot, the x and y of the direction from
    the disc to the fovea, and the log of the eye's size. Only each cell's mean of the last three
    is taught.
    """
    disc, disc_weight, spot, spot_weight = labels[:, :4].unbind(1)
    shapes = cross_entropy(outputs[:, 0], disc, disc_weight)
    shapes += 3 * cross_entropy(outputs[:, 1], spot, spot_weight)
    guesses = functional.avg_pool2d(outputs[:, 2:], LANDMARK_CELL)
    cells = labels[:, 4:, ::LANDMARK_CELL, ::LANDMARK_CELL]
    errors = functional.smooth_l1_loss(guesses, cells[:, 2:], reduction="none", beta=0.3)
    axis = (errors[:, :2].sum(1) * cells[:, 0]).sum() / (cells[:, 0].sum() + 1)
    size = (errors[:, 2] * cells[:, 1]).sum() / (cells[:, 1].sum() + 1)
    return shapes / (600 * len(outputs)) + 0.4 * axis + 0.5 * size
