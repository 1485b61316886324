import importlib.util

import numpy as np
import pytest
from phantoms import phantom

import retivas
from retivas.papers.features.canvas import make_canvas
from retivas.papers.features.gabor import maximum_moduli, transform
from retivas.papers.features.pixel import GaborFeatures
from retivas.papers.features.wavelet import Wavelet

PIXELS, LABELS, FOV = phantom(size=160)
PLANE = 1 - PIXELS[..., 1] / np.float32(255)


@pytest.mark.parametrize(
    ("scale", "elongation", "frequency", "step"),
    [(2, 4, 3, 10), (5, 4, 3, 10), (1, 4, 3, 30), (3.5, 1, 2, 45), (4, 9, 6, 25), (8, 2, 0.5, 180)],
)
def test_moduli_equal_those_of_the_wavelet_sampled_in_space(scale, elongation, frequency, step):
    canvas = make_canvas(PLANE, FOV, reach=40)
    wavelets = [Wavelet(scale, a, elongation, frequency) for a in np.deg2rad(range(0, 180, step))]
    expected = np.max([abs(transform(canvas.image, w)) for w in wavelets], axis=0)[canvas.window]
    (modulus,) = maximum_moduli(canvas, [scale], elongation, frequency, step)
    assert np.sqrt(np.mean((modulus - expected) ** 2)) < 0.02 * expected.std()


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (41, 7), (23, 57)])
@pytest.mark.parametrize("scale", [1, 3, 32])
def test_moduli_of_a_picture_that_fills_no_whole_strip(shape, scale):
    plane = np.random.default_rng(0).random(shape, np.float32)
    canvas = make_canvas(plane, np.ones(shape, bool), reach=8 * scale)
    responses = [transform(canvas.image, Wavelet(scale, a)) for a in np.deg2rad([0, 60, 120])]
    expected = np.abs(responses).max(axis=0)
    (modulus,) = maximum_moduli(canvas, [scale], angle_step=60)
    assert modulus.shape == shape
    assert np.abs(modulus - expected[canvas.window]).max() < 0.05 * expected.max()


def test_the_transform_is_a_correlation_with_the_wavelet():
    wavelet = Wavelet(2, angle=0.6)
    kernel = wavelet.in_space(*np.mgrid[-20:21, -20:21])
    expected = (kernel.conj() * PLANE[60:101, 50:91]).sum()
    assert transform(PLANE, wavelet)[80, 70] == pytest.approx(expected, abs=1e-4)


def test_rows_are_normalised_inside_the_fov():
    rows = GaborFeatures().rows(PLANE, FOV)
    assert rows.shape == (FOV.sum(), 5)
    np.testing.assert_allclose(rows.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(rows.std(axis=0), 1, atol=1e-3)
    assert (rows[LABELS[FOV], 1:].mean(axis=0) > 1).all()


def test_what_is_outside_the_fov_has_no_effect():
    features = GaborFeatures()
    changed = np.where(FOV, PLANE, np.float32(0.123))
    assert np.array_equal(features.rows(PLANE, FOV), features.rows(changed, FOV))


def test_a_blank_picture_has_blank_features():
    assert not GaborFeatures().rows(np.full_like(PLANE, 0.4), FOV).any()


def test_agreement_with_the_plain_implementation(data):
    path = data.parent / "baseline.py"
    if not path.exists():
        pytest.skip("needs baseline.py beside the datasets")
    spec = importlib.util.spec_from_file_location("baseline", path)
    spec.loader.exec_module(baseline := importlib.util.module_from_spec(spec))
    case = retivas.load_dataset(data / "STARE", "test")[6].load()
    view = retivas.load_fundus(case.pixels, fov=case.fov).view(650)
    error = GaborFeatures().rows(view.plane, view.fov) - baseline.features(case.pixels, case.fov)
    assert np.sqrt((error**2).mean(axis=0)).max() < 0.02
