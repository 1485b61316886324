import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import retivas


def test_demo_writes_what_the_library_finds(command, tmp_path):
    assert command("demo", "-o", tmp_path)[0] == 0
    result = retivas.segment(retivas.sample_path())
    mask, probability = (
        np.array(Image.open(tmp_path / f"retina_{kind}.png")) for kind in ("vessels", "probability")
    )
    assert np.array_equal(mask, result.mask * 255)
    assert probability.dtype == np.uint16
    np.testing.assert_allclose(probability / 65535, result.probability, atol=1e-5)
    assert 0.05 < result.mask[result.fov].mean() < 0.2


def test_a_bad_file_gets_a_row_and_the_rest_are_done(command, photograph, tmp_path):
    (folder := tmp_path / "in").mkdir()
    Image.fromarray(photograph).save(folder / "good.jpg")
    (folder / "bad.png").write_text("not a picture")
    assert command("segment", folder, "-o", tmp_path / "out")[0] == 1
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["status"], row["modality"]) for row in rows] == [("error", ""), ("ok", "colour")]


def test_train_info_and_evaluate(command, phantom_dataset, tmp_path):
    model = tmp_path / "clinic.rvm"
    options = ["--method", "knn", "--samples", "3000", "--neighbours", "5", "--set", "scales=2,3"]
    assert command("train", phantom_dataset, "-o", model, *options)[0] == 0
    assert "neighbours   5" in command("info", model)[1]
    code, printed = command(
        "evaluate", phantom_dataset, "--model", model, "--include-seen", "-o", tmp_path
    )
    assert (code, "flatter" in printed) == (0, True)
    assert json.loads((tmp_path / "metrics.json").read_text())["pooled"]["auc"] > 0.9
    assert "eye3" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_features(command, phantom_dataset, tmp_path):
    image = phantom_dataset / "images" / "eye0.png"
    assert command("features", image, "-o", tmp_path, "--set", "scales=2.5")[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {
        "eye0_intensity.png",
        "eye0_gabor_2.5.png",
    }


@pytest.mark.parametrize(
    "arguments",
    ["segment a.png --model missing.rvm", "train . --method gnn", "evaluate . --leave-one-out"],
)
def test_a_wrong_call_exits_with_2(command, tmp_path, arguments):
    code, printed = command(*arguments.split(), "-o", tmp_path / "out")
    assert (code, "Error: " in printed) == (2, True)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "retivas", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports
    assert "numpy" not in imports


def test_a_name_that_the_console_cannot_spell_is_escaped(tmp_path):
    command = [sys.executable, "-m", "retivas", "demo", "-o", tmp_path / "眼"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u773c" in printed


@pytest.mark.slow
def test_a_command_that_loaded_pytorch_ends_quietly():
    pytest.importorskip("torch", reason="needs the train extra")
    code = "import torch._dynamo, retivas.cli; retivas.cli.main()"
    ended = subprocess.run([sys.executable, "-c", code, "--version"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
