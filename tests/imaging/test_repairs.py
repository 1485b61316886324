"""A photograph that met with a mishap is read as the clean one, or has a fault."""

import cv2
import mishaps
import numpy as np
import pytest
from mishaps import compressed, greyed, middle, panels
from phantoms import dice, iou, phantom
from PIL import Image

import retivas
from retivas import Fundus
from retivas.imaging import flags

GREEN, YELLOW, WHITE, BLACK = (0, 255, 0), (255, 255, 0), (255, 255, 255), (0, 0, 0)


@pytest.fixture(scope="module")
def clean(photograph):
    return Fundus.of(photograph)


@pytest.fixture(scope="module")
def vessels(clean):
    return retivas.segment(clean).mask


def error(fundus, expected):
    return np.abs(fundus.pixels.astype(int) - expected)[fundus.fov].mean()


def test_a_clean_photograph_is_left_alone(clean, photograph):
    assert (clean.flags, clean.fault, clean.stretch) == ((), "", (1, 1))
    assert clean.pixels is photograph
    assert clean.squared() is clean


@pytest.mark.parametrize(
    "degrade",
    [
        lambda pixels: compressed(pixels, 30),
        lambda pixels: pixels // 3,
        lambda pixels: compressed(
            cv2.blur(pixels, (9, 9)) // 2 + 80 * (pixels[..., :1] > 30).view("u1")
        ),
        lambda pixels: cv2.merge([cv2.createCLAHE(4).apply(each) for each in cv2.split(pixels)]),
        lambda pixels: cv2.convertScaleAbs(255 - pixels[..., 1], alpha=3, beta=-400),
        lambda pixels: pixels[180:-180],
        lambda pixels: pixels[::4, ::4],
    ],
)
def test_a_poor_or_enhanced_photograph_is_not_repaired(photograph, degrade):
    fundus = Fundus.of(degrade(photograph))
    assert (fundus.flags, fundus.fault) == ((), "")


@pytest.mark.parametrize("folder", ["CHASE_DB1", "FIVES/Original", "unlabelled"])
def test_real_photographs_are_not_repaired(data, folder):
    pictures = [path for path in (data / folder).glob("*.*") if "HO" not in path.name]
    assert pictures
    for path in pictures:
        fundus = retivas.load_fundus(path)
        assert set(fundus.flags) <= {flags.NO_APERTURE}, path.name
        assert not fundus.fault, path.name


def test_every_flag_is_explained():
    words = {value for name, value in vars(flags).items() if name.isupper() and name != "MEANINGS"}
    assert words == set(flags.MEANINGS)


def test_red_and_blue_are_put_back(photograph):
    fundus = Fundus.of(photograph[..., ::-1])
    assert fundus.flags == (flags.RED_BLUE_SWAPPED,)
    np.testing.assert_array_equal(fundus.pixels, photograph)


def test_a_colour_negative_is_inverted(photograph):
    fundus = Fundus.of(255 - photograph)
    assert fundus.flags == (flags.NEGATIVE,)
    np.testing.assert_array_equal(fundus.pixels, photograph)


def test_unconverted_ycbcr_is_converted(photograph):
    fundus = Fundus.of(cv2.cvtColor(photograph, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]])
    assert fundus.flags == (flags.WRONG_COLOUR_TAG,)
    assert error(fundus, photograph) < 1


@pytest.mark.parametrize("code", [cv2.COLOR_RGB2YCrCb, cv2.COLOR_RGB2Lab])
def test_opencvs_other_colour_spaces_are_converted(photograph, code):
    fundus = Fundus.of(cv2.cvtColor(photograph, code))
    assert fundus.flags == (flags.WRONG_COLOUR_TAG,)
    assert error(fundus, photograph) < 1.5


def test_a_retina_on_teal_is_not_another_colour_space(photograph, clean):
    on_teal = np.where(clean.fov[..., None], photograph, np.uint8([0, 128, 128]))
    assert flags.WRONG_COLOUR_TAG not in Fundus.of(on_teal).flags


def test_channels_that_were_each_normalised_look_like_a_retina_again(photograph, clean):
    fundus = Fundus.of((photograph - photograph.mean(axis=(0, 1))) / photograph.std(axis=(0, 1)))
    assert (fundus.flags, fundus.modality) == ((flags.RESCALED,), "colour")
    assert iou(fundus.fov, clean.fov) > 0.99


@pytest.mark.parametrize("colours", [64, 256])
def test_a_photograph_in_a_palette_keeps_its_colours(photograph, colours):
    fundus = Fundus.of(image := Image.fromarray(photograph).quantize(colours))
    assert fundus.modality == "colour"
    assert error(fundus, np.array(image.convert("RGB"))) < 0.5


def test_an_evenly_coloured_photograph_is_not_tinted_grey(photograph):
    light = cv2.GaussianBlur(photograph[..., 1], (0, 0), 12)
    red = cv2.addWeighted(light, 1.2, photograph[..., 1], 0.5, 0)
    assert Fundus.of(np.dstack([red, photograph[..., 1], light // 3])).modality == "colour"
    assert {Fundus.of(phantom(seed).pixels).modality for seed in range(8)} == {"colour"}


def test_rgb_that_was_decoded_as_ycbcr_is_a_fault(photograph):
    assert "YCbCr" in Fundus.of(cv2.cvtColor(photograph[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)).fault


@pytest.mark.parametrize("tint", [(1, 0.7, 0.4), (0, 1, 0), (0.5, 0.8, 1), (1, 0, 0), "viridis"])
def test_tinted_grey_is_grey(photograph, clean, tint):
    fundus = Fundus.of(mishaps.tinted(photograph, tint))
    assert (fundus.flags, fundus.modality) == ((flags.TINTED,), "red-free")
    assert np.corrcoef(fundus.pixels[clean.fov], photograph[clean.fov][:, 1])[0, 1] > 0.99


def test_a_tinted_angiogram_is_an_angiogram(photograph, clean):
    negative = (255 - photograph) * clean.fov[..., None]
    assert Fundus.of(compressed(mishaps.tinted(negative, (1, 0.8, 0.5)))).modality == "angiogram"


@pytest.mark.parametrize("colour", [GREEN, YELLOW, WHITE, BLACK, (255, 0, 0), (0, 160, 255)])
@pytest.mark.parametrize("is_grey", [False, True])
def test_drawn_lines_are_painted_out(photograph, colour, is_grey):
    picture = greyed(photograph) if is_grey else photograph
    drawn = mishaps.scan_lines(picture, colour)
    fundus = Fundus.of(drawn)
    assert (fundus.flags, fundus.fault) == ((flags.DRAWN_OVER,), "")
    assert fundus.modality == ("red-free" if is_grey else "colour")
    assert np.abs(fundus.pixels.astype(int) - picture)[(drawn != picture).any(axis=2)].mean() < 4


@pytest.mark.parametrize("colour", [GREEN, WHITE])
def test_smooth_lines_in_a_jpeg_leave_the_vessels_as_they_were(photograph, vessels, colour):
    drawn = compressed(mishaps.scan_lines(photograph, colour, smooth=True, star=True), 92)
    found = retivas.segment(drawn).mask
    assert dice(found, vessels) > 0.88
    assert found.sum() == pytest.approx(vessels.sum(), rel=0.05)


def test_the_fringe_of_a_smooth_grid_is_painted_out_too(photograph):
    drawn = photograph.copy()
    for radius in (30, 90, 180):
        cv2.circle(drawn, (350, 350), radius, WHITE, 2, cv2.LINE_AA)
    errors = np.abs(Fundus.of(drawn).pixels.astype(int) - photograph)
    assert errors[(drawn != photograph).any(axis=2)].mean() < 4


def test_an_overlay_of_the_vessels_is_a_fault(photograph, vessels):
    covered = photograph.copy()
    covered[cv2.dilate(vessels.view(np.uint8), np.ones((2, 2))) > 0] = 0, 255, 255
    assert "drawn over" in Fundus.of(covered).fault


@pytest.mark.parametrize("colour", [(240, 240, 240), WHITE, (128, 128, 128), (45, 45, 48), BLACK])
@pytest.mark.parametrize("layout", ["strip", "wallpaper"])
def test_only_the_photograph_in_a_screenshot_counts(photograph, clean, colour, layout):
    window = mishaps.in_window(photograph, colour, **{layout: True})
    fundus = Fundus.of(compressed(window) if layout == "wallpaper" else window)
    expected, (left, top) = np.zeros_like(fundus.fov), mishaps.WINDOW_CORNER
    expected[top : top + len(photograph), left : left + len(photograph)] = clean.fov
    assert (fundus.flags, fundus.fault) == ((flags.SCREENSHOT,), "")
    assert iou(fundus.fov, expected) > 0.98
    assert fundus.diameter == pytest.approx(clean.diameter, rel=0.01)


def test_a_zoomed_screenshot_has_no_aperture(photograph):
    part = middle(photograph, 0.6)
    fundus = Fundus.of(mishaps.in_window(part, (240, 240, 240)))
    assert fundus.flags == (flags.SCREENSHOT, flags.NO_APERTURE)
    assert fundus.fov.sum() == pytest.approx(part[..., 0].size, rel=0.03)


@pytest.mark.parametrize("sigma", [1 / 100, 1 / 60, 1 / 40])
def test_the_halo_of_background_subtraction_is_left_out(photograph, clean, vessels, sigma):
    padded = np.pad(photograph, ((60, 60), (60, 60), (0, 0)))
    found = retivas.segment(mishaps.background_subtracted(padded, sigma))
    mask, fov = found.mask[60:-60, 60:-60], found.fov[60:-60, 60:-60]
    assert (found.fundus.flags, found.modality) == ((flags.PREPROCESSED,), "colour")
    assert found.fundus.diameter == pytest.approx(clean.diameter, rel=0.02)
    assert 0.8 * clean.fov.sum() < found.fov.sum() < clean.fov.sum()
    assert mask.sum() == pytest.approx(vessels[fov].sum(), rel=0.08)


@pytest.mark.parametrize(("across", "down"), [(0.66, 1), (0.92, 1), (1, 0.75), (1, 0.4)])
def test_a_squashed_picture_keeps_its_size_and_is_seen_round(photograph, clean, across, down):
    picture = mishaps.squashed(photograph, across, down)
    fundus = Fundus.of(picture)
    assert fundus.flags == (flags.OBLONG_PIXELS,)
    assert fundus.fov.shape == picture.shape[:2]
    assert fundus.stretch == pytest.approx((1 / across, 1 / down), rel=0.01)
    assert fundus.diameter == pytest.approx(clean.diameter, rel=0.01)
    assert fundus.view(300).shape == pytest.approx((300, 300), abs=3)
    assert fundus.squared().fov.shape == pytest.approx(clean.fov.shape, abs=6)
    point = np.array([100.0, 50.0])
    assert fundus.points_to_square(point) == pytest.approx(point / (across, down), abs=2)
    assert fundus.points_from_square(fundus.points_to_square(point)) == pytest.approx(point)


def test_the_oval_of_an_ultra_wide_picture_is_not_restored(photograph):
    part = cv2.resize(middle(photograph, 0.68), None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    field = np.pad(part, ((310, 310), (440, 440), (0, 0)), mode="reflect")
    height, width = field.shape[:2]
    oval = cv2.ellipse(
        0 * field, ((width / 2, height / 2), (width - 9, height - 9), 0), (1,) * 3, -1
    )
    fundus = Fundus.of(field * oval)
    assert (fundus.flags, fundus.stretch) == ((flags.OVAL_APERTURE,), (1, 1))


def test_a_header_restores_a_picture_with_no_aperture_but_yields_to_a_round_one(photograph):
    stated = {"pixel_aspect": 2.0, "pixel_size_um": 10.0}
    cropped = Fundus.of(mishaps.squashed(middle(photograph, 0.68), 1, 0.5), **stated)
    assert (cropped.stretch, cropped.pixel_size_um) == ((1, 2), 10)
    whole = Fundus.of(photograph, **stated)
    assert (whole.stretch, whole.pixel_size_um) == ((1, 1), None)


@pytest.mark.parametrize(
    "offsets", [[(0, 0), (0.35, 0.04)], [(0, 0), (0.4, 0), (0.2, 0.35), (-0.4, 0.1), (0, -0.45)]]
)
def test_a_mosaic_has_the_scale_of_one_field(photograph, clean, offsets):
    picture = mishaps.mosaic(photograph, clean.fov, offsets)
    fundus = Fundus.of(compressed(picture))
    assert (fundus.flags, fundus.fault) == ((flags.MOSAIC,), "")
    assert fundus.diameter == pytest.approx(clean.diameter, rel=0.04)
    assert iou(fundus.fov, picture.any(axis=2)) > 0.98
    stated = Fundus.of(picture, field_diameter=650)
    assert (stated.diameter, stated.flags) == (650, (flags.MOSAIC,))
    np.testing.assert_array_equal(stated.fov, picture.any(axis=2))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda eye: panels([eye, eye[:, ::-1]], gap=40),
        lambda eye: panels([eye[4:-4, 4:-4]] * 2, axis=0),
        lambda eye: panels([eye] * 3, gap=20, colour=255),
        lambda eye: panels([panels([eye[4:-4, 4:-4]] * 2)] * 2, axis=0),
        lambda eye: panels([eye[:, 170:-170]] * 2),
        lambda eye: panels([middle(eye, 0.6), middle(eye, 0.6)[::-1]]),
        lambda eye: panels([middle(eye, 0.6)] * 2, gap=6, colour=255),
    ],
)
def test_several_pictures_in_one_are_a_fault(photograph, arrange):
    assert "several pictures" in Fundus.of(arrange(photograph)).fault


@pytest.mark.parametrize(
    ("share", "tolerance"), [(0.85, 0.02), (0.76, 0.03), (0.68, 0.1), (0.25, 0.35)]
)
def test_a_crop_keeps_the_scale(photograph, clean, share, tolerance):
    centre, reach = (353, 353) if share > 0.5 else (324, 120), round(share * clean.diameter / 2)
    crop = photograph[tuple(slice(at - reach, at + reach) for at in centre)]
    fundus = Fundus.of(crop)
    assert fundus.diameter == pytest.approx(clean.diameter, rel=tolerance)
    assert fundus.flags == (() if share > 0.71 else (flags.NO_APERTURE,))


def test_a_shadow_is_inside_the_field_of_view_and_a_cut_is_not(photograph, clean):
    rows = np.arange(len(photograph))[:, None, None]
    shaded = Fundus.of((photograph / (1 + np.exp((353 - rows) / 18))).astype(np.uint8))
    assert shaded.flags == ()
    assert iou(shaded.fov, clean.fov) > 0.98
    assert not Fundus.of(photograph * (rows > 200)).fov[:198].any()


def test_a_mask_is_not_repaired(vessels):
    drawing = vessels[..., None] * np.uint8(GREEN)
    fundus = Fundus.of(drawing)
    assert (fundus.flags, fundus.fault) == ((), "")
    np.testing.assert_array_equal(fundus.pixels, drawing)


def in_palette(pixels, method):
    return np.array(Image.fromarray(pixels).quantize(256, method).convert("RGB"))


def test_a_photograph_that_a_palette_made_flat_is_no_screenshot(photograph, clean):
    slide = np.uint8(0.75 * photograph + np.linspace(20, 45, photograph.shape[1])[:, None])
    fundus = Fundus.of(in_palette(slide, Image.Quantize.FASTOCTREE))
    assert flags.SCREENSHOT not in fundus.flags
    assert iou(fundus.fov, clean.fov) > 0.95


def test_a_screenshot_in_a_palette_is_still_one(photograph, clean):
    window = mishaps.in_window(photograph, (225, 228, 232))
    fundus = Fundus.of(in_palette(window, Image.Quantize.MEDIANCUT))
    assert flags.SCREENSHOT in fundus.flags
    assert fundus.diameter == pytest.approx(clean.diameter, rel=0.02)
