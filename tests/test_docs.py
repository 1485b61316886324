"""The examples in the docs run, and their links lead somewhere."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from PIL import Image

import retivas
from retivas.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("retivas ")]


@pytest.fixture
def _example_folder(tmp_path, monkeypatch, photograph, phantom_dataset):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photograph).save("eye.jpg", quality=95)
    shutil.copytree(phantom_dataset, "labelled")
    shutil.copy("eye.jpg", "first.jpg")
    Image.fromarray(photograph).rotate(4, Image.Resampling.BICUBIC).save("second.jpg", quality=95)
    Path("photos").mkdir()
    shutil.copy("eye.jpg", "photos")


@pytest.mark.usefixtures("_example_folder")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page):
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.usefixtures("_example_folder")
def test_the_guides_commands_run(command):
    examples = [words for words in commands(ROOT / "docs" / "guide.md") if words[0] != "gui"]
    assert len(examples) > 5
    for words in examples:
        code, printed = command(*words)
        assert code == 0, printed


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_commands_use_options_that_exist(page):
    known = typer.main.get_command(app).commands
    for name, *words in commands(page):
        options = {option for parameter in known[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("-")} <= options | {"--help"}


def test_every_option_and_public_name_is_documented():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    for name, command in typer.main.get_command(app).commands.items():
        flags = [p.opts[0] for p in command.params if p.opts[0].startswith("--")]
        assert [word for word in (name, *flags) if word not in text] == []
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in retivas.__all__ if f"`{name}" not in text] == []


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_function_shows_its_signature():
    functions = [f for name in retivas.__all__ if inspect.isfunction(f := getattr(retivas, name))]
    assert retivas.measure in functions
    for function in functions:
        assert inspect.signature(function).return_annotation is not inspect.Signature.empty
