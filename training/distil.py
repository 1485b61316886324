"""Make the bundled `net`'s 8-bit network: python training/distil.py DATA ELSEWHERE [MINUTES]

Run it after net.py. The convolutions of the full network's last two levels are split into cheaper
ones, which then learn to give its logits, on the labelled training photographs and on others.
"""

import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from cores import fit_on_all_cores
from net import labelled_split, stored
from separable import separated, traffic_of
from splits import CREDIT, bundle, disc_rows, infant_rows, landmark_rows

import retivas
from retivas.imaging.resample import resize, scaled_shape
from retivas.models.cache import NO_CACHE
from retivas.models.fingerprints import fingerprint
from retivas.networks import runtime, samples, weights
from retivas.networks.architecture import EncoderDecoder
from retivas.networks.fitting import Draw, cross_entropy
from retivas.networks.model import NetworkModel
from retivas.networks.patches import StoredPicture
from retivas.networks.quantize import quantize
from retivas.networks.training import DIAMETER, checkpoint_path, validate

RANKS = {"decode.0.layers.0": 16, "decode.0.layers.1": 16, "decode.1.layers.0": 32}
"""The channels between the halves of each convolution that is split.

The encoder stays whole. Split, it misjudges how sharp a picture is, and so the vessels' width.
"""
SMALL_FIELDS = 400, 760
"""Pixels across. The teacher draws vessels wider in a small, clean picture, so some are shown."""
LOGIT_WEIGHT = 0.002
"""Cross-entropy alone hardly orders the faintest pixels, on which the AUC depends."""
MOST_LOST = 0.001
"""Of the validation Dice."""
UNLABELLED_CREDIT = "IDRiD (Porwal et al. 2018) and HVDROPDB, both CC BY 4.0"


def taught(random: np.random.Generator, draw: Draw, teacher: bytes) -> list:
    """Patches of the input, the teacher's logits, and their weight."""
    patches = draw(random)
    for patch in patches:
        patch[1] = runtime.run(teacher, patch[:1])
    return patches


def loss(outputs, labels):
    logits, target, weight = outputs[:, 0], labels[:, 0], labels[:, 1]
    squares = LOGIT_WEIGHT * (weight * (logits - target) ** 2).sum()
    return (cross_entropy(logits, target.sigmoid(), weight) + squares) / (weight.sum() + 1)


def student_of(teacher: EncoderDecoder, patches: list) -> EncoderDecoder:
    def curvature(logits):
        return logits.sigmoid() * (-logits).sigmoid() + 2 * LOGIT_WEIGHT

    traffic = traffic_of(teacher, torch.from_numpy(np.stack(patches)), curvature)
    student = separated(teacher, RANKS, traffic).requires_grad_(False)
    for part in (*student.decode[:2], student.head):
        part.requires_grad_(True)
    return student


def unlabelled_images(data: Path, elsewhere: Path) -> list[Path]:
    """Training photographs of three more cameras, two of them for infants."""
    adults = [*disc_rows(data, training=True), *landmark_rows(data, "train")[::4]]
    return [row[0] for row in (*adults, *infant_rows(elsewhere, "train")[::3])]


def reduced(random: np.random.Generator, picture: StoredPicture, path: Path) -> StoredPicture:
    """A copy whose field of view is small."""
    planes, diameter = picture.planes(), random.uniform(*SMALL_FIELDS)
    shape = scaled_shape(planes.shape[1:], diameter / picture.diameter)
    np.save(path, np.stack([resize(plane, shape) for plane in planes]))
    return StoredPicture(path, diameter)


def with_integers(model: NetworkModel, network: bytes) -> NetworkModel:
    integers = {runtime.INTEGER_NETWORK: np.frombuffer(network, np.uint8)}
    return NetworkModel(model.card, {**model.contents(), **integers})


def main(data: Path, elsewhere: Path, minutes: float = 15) -> None:
    model, (cases, fitting, validation) = retivas.load_model("net"), labelled_split(data)
    checkpoints = checkpoint_path(cases, (RANKS, minutes), NO_CACHE)
    random, seen = np.random.default_rng(0), list(model.card.training.fingerprints)
    teacher = model.contents()[runtime.NETWORK].tobytes()
    torch.manual_seed(0)
    with TemporaryDirectory() as folder:
        pictures = 2 * list(stored(fitting, Path(folder)))
        for image in unlabelled_images(data, elsewhere):
            found = retivas.segment(image, modality="colour")  # The mask guides the degrading.
            number = len(pictures)
            pictures.append(samples.store(found.fundus, found.mask, DIAMETER, Path(folder), number))
            seen.append(fingerprint(found.fundus.pixels))
        for number, picture in enumerate(pictures[::2]):
            pictures.append(reduced(random, picture, Path(folder, f"small-{number}.npy")))
        settings = {"diameter": DIAMETER, "augment": 0.55, "thin_weight": 1, "side": 160}
        draw = partial(samples.vessel_patches, pictures=pictures, count=16, **settings)
        examples = [patch for _ in range(120) for patch in draw(random)[:1]]
        inputs = [patch[:1] for patch in examples[::2]]
        student = student_of(weights.start_from(EncoderDecoder(1), model.contents()), examples)
        print(f"Training for {minutes} minutes, with checkpoints in {checkpoints}")
        schedule = {"seconds": 60 * minutes, "rate": 1.5e-3, "batch": 4, "loss": loss}
        patches = partial(taught, draw=draw, teacher=teacher)
        fit_on_all_cores(student, patches, folder=checkpoints, **schedule)
    _, before = validate(with_integers(model, quantize(teacher, inputs)), validation)
    model = with_integers(model, quantize(weights.to_onnx(student), inputs))
    threshold, dice = validate(model, validation)
    print(f"Validation Dice is {dice:.4f} at {threshold}, and the teacher's is {before:.4f}")
    if not dice >= before - MOST_LOST:
        sys.exit(f"That is too low to bundle. The checkpoints are in {checkpoints}")
    training = model.card.training.model_copy(update={"fingerprints": (*dict.fromkeys(seen),)})
    model.card = model.card.model_copy(update={"training": training})
    bundle(model, "net", f"{CREDIT}; and, without labels, {UNLABELLED_CREDIT}")
    shutil.rmtree(checkpoints)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(float, sys.argv[3:]))
