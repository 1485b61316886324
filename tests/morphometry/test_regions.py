from dataclasses import replace

import numpy as np
import pytest
from shapes import Star, turned

from retivas import Region, UsageError, measure
from retivas.morphometry.regions import LandmarkFrame, membership

RADIUS = 40


def eye(side=1, **options):
    """A left eye, or with a `side` of -1 a right one. The fovea is 5 radii away, and level."""
    star = Star(RADIUS, radii=9)
    for kind, width, degrees in (("vein", 9, -50), ("vein", 9, 60), ("artery", 6, -140)):
        way = turned(degrees)
        way = complex(side * way.real, way.imag)
        star.add(kind, width, 0.8 * way, 6 * way)
    star.add("artery", 6, 4.7 * side + 1.2j, 5.3 * side + 1.2j)
    fovea = star.centre + 5 * RADIUS * side
    anatomy = replace(star.anatomy, fovea=(fovea.real, fovea.imag))
    return measure(star.mask, anatomy=anatomy, **options)


@pytest.mark.parametrize("side", [1, -1])
def test_each_region_holds_its_own_vessels_in_either_eye(side):
    measures = eye(side)
    lengths = {
        (row["region"], row["vessels"]): 2 * row["value"]
        for row in measures.regions
        if row["measure"] == "length_dd"
    }
    expected = {
        ("zone_b", "all"): 3,
        ("zone_c", "vein"): 6,
        ("superior", "all"): 10,
        ("inferior", "artery"): 0.6,
        ("superotemporal", "vein"): 3,
        ("superotemporal", "artery"): 0,
        ("superonasal", "artery"): 3,
        ("inferonasal", "all"): 0,
        ("etdrs_centre", "all"): 0,
        ("etdrs_inner", "artery"): 0.6,
        ("macula", "all"): 0.6,
    }
    assert {key: lengths[key] for key in expected} == pytest.approx(expected, rel=0.03, abs=0.05)
    assert measures.summary["vein_arcade_angle_deg"] == pytest.approx(110, abs=1)
    assert measures.summary["disc_fovea_distance_dd"] == pytest.approx(2.5, rel=0.01)


def test_a_region_of_ones_own():
    measures, near = eye(), Region("near", "", "disc", radii=(1.5, 2), bearings=(0, 90))
    found = measures.of(near, "vein")
    assert found["length_px"] == pytest.approx(RADIUS / 2, abs=1)
    assert found["width_px"] == pytest.approx(9, rel=0.03)
    (drawn,) = measures.marks("width_px", near, "vein")
    assert np.hypot(*(drawn[-1] - drawn[0])) == pytest.approx(RADIUS / 2, abs=2)
    with pytest.raises(UsageError, match="did you mean 'macula'"):
        measures.of("macular")


def test_the_table_and_the_summary_agree():
    measures = eye()
    rows = [row for row in measures.regions if (row.region, row.vessels) == ("zone_c", "vein")]
    assert len(rows) > 5
    for row in rows:
        assert row["value"] == measures.summary[f"zone_c_vein_{row['measure']}"]


def test_without_a_fovea_its_regions_are_empty_and_say_why():
    star = Star()
    star.ray("vein", 9, 30)
    rows = [r for r in measure(star.mask, anatomy=star.anatomy).regions if r.region == "macula"]
    assert {(row["value"], row["note"]) for row in rows} == {(None, "no fovea is marked")}


@pytest.mark.parametrize(("assume", "microns"), [("disc-fovea", 4760 / 200), ("disc", 1800 / 80)])
def test_microns_from_an_assumed_distance(assume, microns):
    row = eye(assume_scale=assume).summary
    assert row["pixel_size_um"] == pytest.approx(microns, rel=0.01)
    assert row["pixel_size_source"] == f"assumed {assume}"
    assert eye(assume_scale=assume, pixel_size_um=20).summary["pixel_size_source"] == "given"


def test_sparsity_is_the_mean_distance_to_a_vessel():
    mask = np.zeros((400, 400), bool)
    mask[:, 49::100] = mask[:, 50::100] = True
    assert measure(mask).summary["sparsity_px"] == pytest.approx(24.5, rel=0.05)


@pytest.mark.parametrize("temporal", [1 + 0j, -1 + 0j, np.exp(0.2j), np.exp(3j)])
@pytest.mark.parametrize("sector", [(10, 110), (-170, -45), (-30, 30), (90, 270), (-180, 0)])
def test_a_sector_holds_the_points_with_its_bearings(temporal, sector):
    landmarks = LandmarkFrame(50 + 40j, 20, None, temporal, None, "", "")
    points = np.random.default_rng(0).uniform(0, 100, (500, 2)) @ [1, 1j]
    bearings = landmarks.bearings(points)
    (inside,) = membership([Region("part", "", "disc", bearings=sector)], landmarks, points)
    assert inside.any()
    assert (inside == (bearings > sector[0]) & (bearings <= sector[1])).all()
