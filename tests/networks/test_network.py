import copy
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from phantoms import dice, phantom

import retivas
from retivas.models.card import Training
from retivas.models.fingerprints import fingerprint
from retivas.models.registry import BUNDLED
from retivas.networks import model as network
from retivas.networks import runtime

PIXELS, LABELS, FOV = phantom(seed=9)
BRIEF = {"minutes": 0.06, "diameter": 256}


@pytest.fixture
def trainable(monkeypatch, tmp_path):
    """Every step of training takes half a second, and checkpoints go to `tmp_path`."""
    pytest.importorskip("torch", reason="needs the train extra")
    clock = SimpleNamespace(monotonic=count(0, 0.5).__next__)
    monkeypatch.setattr("retivas.networks.fitting.time", clock)
    monkeypatch.setattr("retivas.networks.training.user_cache_path", lambda _: tmp_path)


def test_it_is_the_default_and_is_small():
    assert retivas.load_model().card.method == "net"
    assert (BUNDLED / "net.rvm").stat().st_size < 5e6


def test_segmenting_never_loads_pytorch():
    code = "import retivas, sys; retivas.segment(retivas.sample_path()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "onnxruntime" in loaded
    assert not {"torch", "numba", "scipy", "sklearn"} & set(loaded)


def test_a_grey_picture_and_its_negative_agree(photograph):
    green = photograph[..., 1]
    plain, negative = retivas.segment(green), retivas.segment(255 - green)
    assert negative.modality == "angiogram"
    assert dice(plain.mask, negative.mask) > 0.97


@pytest.mark.parametrize("size", [1, 6])
def test_the_mask_is_not_shifted(size):
    pixels, labels = (a.repeat(size, 0).repeat(size, 1) for a in (PIXELS, LABELS))
    found = retivas.segment(pixels).mask
    shifts = [(y * size, x * size) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    assert max(shifts, key=lambda s: dice(np.roll(found, s, (0, 1)), labels)) == (0, 0)


def test_best_quality_is_another_answer_to_the_same_question(photograph):
    fast, best = (retivas.segment(photograph, quality=q).mask for q in ("fast", "best"))
    assert 0.85 < dice(fast, best) < 1


def test_cuda_is_refused_where_the_runtime_lacks_it():
    retivas.segment(PIXELS)
    if "CUDAExecutionProvider" in sys.modules["onnxruntime"].get_available_providers():
        pytest.skip("this runtime has CUDA")
    with pytest.raises(retivas.UsageError, match="onnxruntime-gpu"):
        retivas.segment(PIXELS, device="cuda")


def test_cuda_is_refused_where_its_libraries_are_missing(monkeypatch):
    """A runtime that lists CUDA but cannot load it starts the session on the CPU."""
    library = runtime.library()
    providers, start = ["CUDAExecutionProvider", "CPUExecutionProvider"], library.InferenceSession
    monkeypatch.setattr(library, "get_available_providers", lambda: providers)
    monkeypatch.setattr(
        library, "InferenceSession", lambda network, *_, **__: start(network, None, providers[1:])
    )
    runtime.session.cache_clear()
    with pytest.raises(retivas.UsageError, match="CUDA could not be started"):
        retivas.segment(PIXELS, device="cuda")


def test_a_damaged_network_names_its_file(tmp_path):
    path = tmp_path / "broken.rvm"
    with zipfile.ZipFile(BUNDLED / "net.rvm") as good, zipfile.ZipFile(path, "w") as bad:
        bad.writestr("model.json", good.read("model.json"))
        for name in ("network.onnx", "integer.onnx"):
            bad.writestr(name, good.read(name)[:5000])
    with pytest.raises(retivas.InputError, match=r"broken\.rvm.*damaged"):
        retivas.load_model(path)


def test_without_pytorch_training_says_what_to_install(monkeypatch, phantom_dataset):
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    with pytest.raises(retivas.UsageError, match=r"\[train\]"):
        retivas.train(phantom_dataset)


@pytest.mark.usefixtures("trainable")
def test_training_resumes_and_then_tidies_up(phantom_dataset, tmp_path):
    seconds = []

    def note(stage, done, total):
        if stage.startswith("Training"):
            seconds.append(done)

    def interrupt(stage, done, total):
        if stage.startswith("Training") and done >= 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        retivas.train(phantom_dataset, progress=interrupt, **BRIEF)
    model = retivas.train(phantom_dataset, progress=note, **BRIEF)
    assert seconds[0] >= 2
    assert dice(retivas.segment(PIXELS, model).mask, LABELS) > 0.7
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("trainable")
def test_a_picture_that_the_starting_network_saw_is_listed_again(monkeypatch):
    start, seen = copy.copy(retivas.load_model()), fingerprint(PIXELS)
    start.card = start.card.model_copy(update={"training": Training(fingerprints=(seen,))})
    monkeypatch.setattr("retivas.networks.training.load_model", lambda _: start)
    assert retivas.train([(PIXELS, LABELS)], **BRIEF).card.training.fingerprints == (seen, seen)


@pytest.mark.usefixtures("trainable")
def test_a_collapse_is_an_error():
    dots = np.zeros_like(LABELS)
    dots[100:160:9, 100:160:9] = True
    with pytest.raises(retivas.InputError, match="collapsed to background"):
        retivas.train([(phantom(seed)[0], dots) for seed in range(2)], from_scratch=True, **BRIEF)


def test_a_mirrored_picture_has_the_mirrored_mask(photograph):
    result = retivas.segment(photograph)
    fundus = replace(
        result.fundus, pixels=photograph[:, ::-1].copy(), fov=result.fov[:, ::-1].copy()
    )
    assert dice(retivas.load_model().segment(fundus).mask[:, ::-1], result.mask) > 0.995


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "names", "auc", "overlap"),
    [
        ("STARE", "", 0.9885, 0.833),
        ("ORVS", "", 0.9802, 0.664),
        ("IOSTAR", "", 0.9767, 0.793),
        ("CHASE_DB1", "Image_1[1-4]", 0.9879, 0.822),
        ("HRF", "1[3-5]", 0.9868, 0.814),
    ],
)
def test_its_scores_on_the_test_images_hold(data, dataset, names, auc, overlap):
    """The figures are those of version 0.1.0."""
    cases = [c for c in retivas.load_dataset(data / dataset, "test") if re.match(names, c.name)]
    pooled = retivas.evaluate(cases).pooled
    assert pooled["auc"] > auc - 0.004
    assert pooled["dice"] > overlap - 0.004
