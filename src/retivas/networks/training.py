"""Training the vessel network: the split, the fit, and the threshold."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from platformdirs import user_cache_path

from retivas import __version__
from retivas.arrays import Floats, Mask
from retivas.errors import InputError
from retivas.io.cases import Case
from retivas.models.cache import Cache, case_digest
from retivas.models.card import Card, Training
from retivas.models.examples import load_example, survey
from retivas.models.modelfile import Contents
from retivas.models.registry import load_model
from retivas.models.threshold import best_threshold
from retivas.networks import samples, weights
from retivas.networks.architecture import EncoderDecoder
from retivas.networks.fitting import fit
from retivas.networks.model import NetworkModel, NetworkOptions
from retivas.progress import Progress, track

DIAMETER = 864
_VALIDATE_EVERY, _MOST_VALIDATED = 10, 24
_COLLAPSED = 0.25  # A validation Dice below this is no segmentation at all.


def split(cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """Cases to fit, and cases spread among them to validate on. A single case serves as both."""
    count = min(_MOST_VALIDATED, max(1, round(len(cases) / _VALIDATE_EVERY)))
    held = {int((i + 0.5) * len(cases) / count) for i in range(count)}
    fitting = [case for i, case in enumerate(cases) if i not in held]
    return fitting or list(cases), [cases[i] for i in sorted(held)]


def checkpoint_path(cases: Sequence[Case], settings: object, cache: Cache) -> Path:
    """Where the same job, run again, finds what it had learnt. It holds no pictures."""
    job = repr((__version__, [case_digest(case) for case in cases], settings))
    folder = cache.folder or user_cache_path("retivas")
    return folder / f"{hashlib.sha256(job.encode()).hexdigest()[:24]}.checkpoint"


def inheriting(own: Training, inherited: Training) -> Training:
    """The record of a network that went on from a bundled one."""
    # A picture in both is listed twice, which is how the window protocol notices it.
    history = {
        "fingerprints": own.fingerprints + tuple(dict.fromkeys(inherited.fingerprints)),
        "description": f"started from the bundled network: {inherited.description}",
    }
    return own.model_copy(update=history)


def train_vessel_network(
    method: str, cases: Sequence[Case], options: NetworkOptions, progress: Progress, cache: Cache
) -> tuple[Card, Contents]:
    """Fit on nine cases in ten, and pick the threshold on the rest."""
    training = survey(cases, options, progress, cache).training
    diameter = options.diameter or DIAMETER
    if options.from_scratch:
        torch.manual_seed(options.seed)
        network, rate = EncoderDecoder(1), 6e-3
    else:
        start = load_model(method)
        network, rate = weights.start_from(EncoderDecoder(1), start.contents()), 1e-3
        training = inheriting(training, start.card.training)
    fitting, validation = split(cases)
    checkpoint = checkpoint_path(cases, options, cache)

    with TemporaryDirectory() as folder:
        pictures = []
        for number, case in enumerate(track(fitting, "Preparing images", progress)):
            fundus, loaded = load_example(case, options.modality)
            pictures.append(samples.store(fundus, loaded.labels, diameter, Path(folder), number))
        draw = partial(
            samples.vessel_patches,
            pictures=pictures,
            diameter=diameter,
            augment=options.augment,
            thin_weight=options.thin_weight,
        )
        fit(
            network,
            draw,
            seconds=60 * options.minutes,
            rate=rate,
            batch=8,
            seed=options.seed,
            checkpoint=checkpoint,
            progress=progress,
        )
        progress("Exporting", 0, 1)
        contents = weights.to_contents(network, draw)
        progress("Exporting", 1, 1)
    recorded = options.model_dump(mode="json")
    card = Card(method=method, diameter=diameter, options=recorded, training=training)
    held_out = track(validation, "Validating", progress)
    threshold, dice = validate(NetworkModel(card, contents), held_out, options.modality)
    checkpoint.unlink(missing_ok=True)
    if not dice >= _COLLAPSED:
        raise InputError(
            f"the network collapsed to background: its validation Dice is {dice:.2f}. "
            "Check that the labels belong to their images, or train for longer"
        )
    return card.model_copy(update={"threshold": threshold}), contents


def validate(
    model: NetworkModel, cases: Iterable[Case], modality: str | None = None
) -> tuple[float, float]:
    """The threshold that gives the highest mean Dice, and that Dice."""

    def scored(case: Case) -> tuple[Floats, Mask]:
        fundus, loaded = load_example(case, modality)
        return model.segment(fundus).probability[fundus.fov], loaded.labels[fundus.fov]

    return best_threshold(map(scored, cases))
