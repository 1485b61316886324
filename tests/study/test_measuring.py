import json
from pathlib import Path

import numpy as np
import pytest
from phantoms import phantom
from PIL import Image

import retivas


@pytest.fixture
def measure(command, small_model):
    def run(*arguments):
        return command("measure", *arguments, "-o", "out", "--model", small_model, "--workers", 0)

    return run


def save_bar(name):
    mask = np.zeros((120, 300), bool)
    mask[55:65, 50:250] = True
    Image.fromarray(mask).save(name)


def test_tables_hold_what_the_library_measures(photograph, measure, table, small_model):
    Path("in").mkdir()
    Image.fromarray(photograph).save("in/a.png")
    Image.new("RGB", (99, 99)).save("in/blank.png")
    assert measure("in", "--geojson", "--pixel-size-um", 20)[0] == 0
    expected = retivas.measure(retivas.segment("in/a.png", small_model), pixel_size_um=20)
    row, blank = table()
    assert float(row["length_um"]) == pytest.approx(expected.summary["length_um"])
    assert (blank["status"], blank["length_px"], blank["density"]) == ("unusable", "", "")
    lengths = [float(segment["length_px"]) for segment in table("out/segments.csv")]
    assert lengths == pytest.approx([segment["length_px"] for segment in expected.segments])
    assert len(table("out/branchings.csv")) == len(expected.branchings)
    assert len(json.loads(Path("out/a_graph.geojson").read_bytes())["features"]) > len(lengths) > 0
    with Image.open("out/a_measures.jpg") as drawn:
        assert drawn.size == photograph.shape[1::-1]
    assert "(2 already done)" in measure("in", "--geojson", "--pixel-size-um", 20)[1]
    assert "already done" not in measure("in", "--geojson", "--pixel-size-um", 18)[1]


def test_pixel_sizes_of_a_list_outrank_the_option(measure, table):
    for name in "abcd":
        save_bar(f"{name}.png")
    Path("list.csv").write_text("file;pixel_size_um\na.png;2,5\nb.png;\nc.png;0,004\nd.png;big\n")
    assert measure("list.csv", "--masks", "--pixel-size-um", 10)[0] == 1
    a, b, c, d = table()
    assert [float(row["width_um"]) for row in (a, b)] == pytest.approx([25, 100], rel=0.03)
    assert "not plausible" in c["message"]
    assert "line 5" in d["message"]
    assert measure("a.png", "--masks", "--pixel-size-um", 0.004)[0] == 2


def test_masks_and_photographs_are_not_mistaken_for_each_other(draw, measure, table):
    draw("photo.png")
    Image.fromarray(phantom().labels).save("mask.png")
    assert measure("photo.png", "--masks")[0] == 1
    measure("mask.png")
    photo, mask = table()
    assert "a photograph" in photo["message"]
    assert (mask["status"], "looks like a mask" in mask["message"]) == ("unusable", True)


def test_the_masks_of_an_earlier_run_can_be_measured(draw, run, measure, table):
    draw("in/a.png")
    run("in", output="segmented")
    assert measure("segmented", "--masks")[0] == 0
    assert [Path(row["file"]).name for row in table()] == ["a_vessels.png"]


def test_segmenting_into_the_same_folder_loses_no_measurement(draw, run, measure, table):
    draw("a.png")
    measure("a.png")
    measured, segments = table(), table("out/segments.csv")
    run("a.png")
    assert (table(), table("out/segments.csv")) == (measured, segments)
    run("a.png", quality="best")
    assert (len(table()), measured[0] in table()) == (2, True)
    draw("a.png")
    run("a.png")
    assert ([row["length_px"] for row in table()], table("out/segments.csv")) == ([""], [])


def test_measuring_in_a_worker(small_model, table):
    save_bar("a.png")
    assert retivas.measure_files("a.png", "out", masks=True, workers=1).counts == {"ok": 1}
    assert len(table("out/segments.csv")) == 1
