"""Train the bundled `net` model: python training/net.py DATA

The first stage stresses thin vessels and poor cameras, so that the network learns to see them. The
second weighs all pixels alike, so that it stops overstating them. An interrupted run goes on from
its checkpoints, so delete those if you change what is taught.
"""

import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from cores import fit_on_all_cores
from splits import bundle, training_sets

from retivas.models.cache import NO_CACHE
from retivas.models.card import Card
from retivas.models.examples import load_example, survey
from retivas.networks import samples, weights
from retivas.networks.architecture import EncoderDecoder
from retivas.networks.model import NetworkModel, NetworkOptions
from retivas.networks.training import DIAMETER, checkpoint_path, split, validate
from retivas.progress import silent

STAGES = ((50, 6e-3, 0.8, 2), (108, 5e-3, 0.6, 1))
"""Minutes on two cores, the learning rate, `augment` and `thin_weight`."""
MISALIGNED = "23_A"
"""This FIVES picture's labels are turned slightly against it, which would lower the threshold."""
LEAST_DICE = 0.8


def stored(cases, folder: Path):
    """Where there are two observers, the network learns their mean.

    CHASE_DB1's observers swap styles at child 08: the first draws wider before, and narrower after.
    In pictures given coarse pixels, whose labels are widened, what either drew counts in full.
    """
    for number, case in enumerate(cases):
        fundus, loaded = load_example(case)
        drawings = [mask for mask in (loaded.labels, loaded.second_labels) if mask is not None]
        yield samples.store(fundus, np.mean(drawings, 0, np.float32), DIAMETER, folder, number)


def labelled_split(data: Path) -> tuple[list, list, list]:
    """All the labelled training cases, those to fit, and those to validate on."""
    cases = [case for rows in training_sets(data).values() for case in rows]
    fitting, validation = split(cases)
    return cases, fitting, [case for case in validation if case.name != MISALIGNED]


def main(data: Path) -> None:
    cases, fitting, validation = labelled_split(data)
    checkpoints = checkpoint_path(cases, STAGES, NO_CACHE)
    torch.manual_seed(0)
    network = EncoderDecoder(1)
    with TemporaryDirectory() as folder:
        pictures = list(stored(fitting, Path(folder)))
        patches = partial(samples.vessel_patches, pictures=pictures, side=192, count=24)
        for number, (minutes, rate, augment, thin_weight) in enumerate(STAGES):
            print(f"Stage {number + 1}: {minutes} minutes, with checkpoints in {checkpoints}")
            draw = partial(patches, diameter=DIAMETER, augment=augment, thin_weight=thin_weight)
            schedule = {"seconds": 60 * minutes, "rate": rate, "batch": 6}
            fit_on_all_cores(network, draw, folder=checkpoints / str(number), **schedule)
        contents = weights.to_contents(network, draw)
    training = survey(cases, NetworkOptions(), silent, NO_CACHE).training
    options = {"minutes": sum(minutes for minutes, *_ in STAGES)}
    card = Card(method="net", diameter=DIAMETER, options=options, training=training)
    threshold, dice = validate(NetworkModel(card, contents), validation)
    print(f"Validation Dice is {dice:.4f} at a threshold of {threshold}")
    if not dice >= LEAST_DICE:
        sys.exit(f"That is too low to bundle. The checkpoints are in {checkpoints}")
    bundle(NetworkModel(card.model_copy(update={"threshold": threshold}), contents), "net")
    shutil.rmtree(checkpoints)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
