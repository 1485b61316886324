from dataclasses import replace

import cv2
import numpy as np
import pytest
from rendering import SCENES, Scene
from shapes import Star, draw, line

import retivas
from retivas.morphometry.bands import Cuts, fit_bands
from retivas.morphometry.canvas import TracingCanvas
from retivas.morphometry.profiles import BLUR, SAMPLES, Profiles


def without_anatomy(result):
    none = np.zeros_like(result.mask)
    return retivas.measure(result, anatomy=retivas.Anatomy(None, none, none))


@pytest.mark.parametrize(
    "name",
    [
        *("plain", "a blur of 2 px", "a reflex of 30%", "thin vessels fainter"),
        *("a mask 3 px too wide", "neighbours 8 px away", "an angiogram"),
    ],
)
def test_rendered_vessels_are_within_3_percent_or_a_fifth_of_a_pixel(name):
    assert np.abs(SCENES[name].misses()).max() <= 1


def test_the_blur_is_found():
    row = without_anatomy(Scene(blur=2).segmentation()).summary
    assert row["blur_px"] == pytest.approx(2, rel=0.06)


def test_density_does_not_follow_the_masks_style():
    thin, thick = (Scene(overdrawn=extra).segmentation() for extra in (-1, 3))
    assert thick.mask.mean() > 1.3 * thin.mask.mean()
    one, other = (without_anatomy(result).summary["density"] for result in (thin, thick))
    assert one == pytest.approx(other, rel=0.03)


def test_a_painted_vessel_keeps_its_width_and_says_so():
    result = Scene((8, 12), gap=90).segmentation()
    painted = draw(result.mask.copy(), (line(300) + 50 + 30j) * np.exp(0.1j), 10)
    measures = without_anatomy(retivas.Segmentation(result.fundus, np.float32(painted), 0.5))
    segments = sorted(measures.segments, key=lambda segment: segment["y_px"])
    assert [segment["width_source"] for segment in segments] == ["mask", "profile", "profile"]
    assert [segment["width_px"] for segment in segments] == pytest.approx([10, 8, 12], rel=0.03)
    assert measures.summary["profile_share"] == pytest.approx(0.73, abs=0.03)


def test_a_flat_photograph_gives_the_masks_widths():
    result = Scene((8, 12)).segmentation()
    flat = replace(result.fundus, pixels=np.full_like(result.fundus.pixels, 120))
    row = without_anatomy(retivas.Segmentation(flat, result.probability, 0.5)).summary
    assert (row["width_source"], row["blur_px"]) == ("mask", None)
    assert row["width_px"] == pytest.approx(11, rel=0.03)


def test_calibres_do_not_follow_blur_size_or_a_mirror():
    star = Star(radius=80)
    for index, (artery, vein) in enumerate(zip(range(12, 6, -1), range(16, 4, -2), strict=True)):
        star.ray("artery", artery, 7 + 60 * index, start=0.8)
        star.ray("vein", vein, 37 + 60 * index, start=0.8)
    grey = cv2.GaussianBlur(np.float32(150 - 50 * star.mask), (0, 0), 0.8)

    def calibres(change):
        pixels = np.rint(change(grey)).astype(np.uint8)
        masks = [change(np.float32(m)) > 0.5 for m in (star.disc, *star.masks.values())]
        fundus = retivas.Fundus.of(pixels, fov=np.ones(pixels.shape, bool), modality="red-free")
        result = retivas.Segmentation(fundus, np.float32(masks[1] | masks[2]), 0.5)
        row = retivas.measure(result, anatomy=retivas.Anatomy(*masks)).summary
        return [row["crae_dd"], row["crve_dd"]]

    crae = retivas.knudtson(range(12, 6, -1), "artery")
    crve = retivas.knudtson(range(16, 4, -2), "vein")
    for change in (
        np.fliplr,
        lambda plane: cv2.GaussianBlur(plane, (0, 0), 1),
        lambda plane: cv2.resize(plane, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA),
    ):
        assert calibres(change) == pytest.approx([crae / 160, crve / 160], rel=0.03)


def test_a_profile_that_is_nowhere_has_no_width():
    fundus = Scene((8, 12)).segmentation().fundus
    grey = fundus.pixels if fundus.pixels.ndim == 2 else fundus.pixels[..., 1]
    points = np.array([complex(np.nan, 50), 1e12 - 1e12j, 50 + 50j])[:, None] + np.arange(8)
    normals, is_clear = np.full(points.shape, 1j), np.ones(points.shape, bool)
    cuts = Cuts(points, normals, is_clear, np.array([8, 8, np.nan]), np.zeros(3, bool))
    is_vessel = TracingCanvas.whole(np.zeros((1, 1), bool)).is_vessel
    with np.errstate(invalid="ignore"):
        bands = fit_bands(grey, fundus.fov, cuts, is_vessel, 100, is_bright=False)
    assert bands.is_tried.all()
    assert np.isnan(bands.widths).all()


def test_rounding_does_not_move_the_fit_of_a_blurred_profile():
    blurs = np.linspace(2, 6, 50)
    spans = 2.7 * blurs[:, None] * [-1, 1]  # Its samples are a fifth of a blur apart.
    values = np.tile(100 - 8 * np.exp(-(np.linspace(-1.6, 1.6, SAMPLES) ** 2)), (len(blurs), 1))
    start = Profiles(values, spans).guess(blurs / 2, 1)
    start[:, BLUR] = blurs
    one, other = (
        Profiles(values, spans * nudge).fit(start, np.ones_like(start), blurs * 0.01, 3).values
        for nudge in (1 - 1e-14, 1 + 1e-14)
    )
    assert one == pytest.approx(other, abs=1e-6)
