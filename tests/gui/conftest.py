import shutil
import threading
from dataclasses import replace

import cv2
import httpx
import pytest
from phantoms import phantom
from playwright.sync_api import expect, sync_playwright

import retivas
from retivas.eye import quality
from retivas.gui import server as serving

from .driver import PATIENCE_SECONDS, App, png

SCREEN = {"width": 1280, "height": 720}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]


@pytest.fixture(scope="package", autouse=True)
def phantoms_are_good():
    """They are small to be quick, which would cost them their measurements."""
    graded = quality.graded

    def leniently(glanced):
        verdict = graded(glanced)
        if glanced.view.fundus.fov.shape != (256, 256) or verdict.reason:
            return verdict
        return replace(verdict, grade=quality.Grade.GOOD, flags=(), withheld={})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quality, "graded", leniently)
        yield


@pytest.fixture(scope="package")
def eye():
    return phantom(0)


@pytest.fixture(scope="package")
def found(eye):
    """What the library finds in `eye`, which the app must show."""
    return retivas.segment(eye.pixels)


@pytest.fixture(scope="package")
def cohort(tmp_path_factory, photograph):
    """Photographs from good to unreadable, and what `retivas measure` made of them."""
    folder = tmp_path_factory.mktemp("cohort")
    (photos := folder / "photos").mkdir()
    (photos / "anna.png").write_bytes(png(photograph))
    (photos / "bert.png").write_bytes(png(photograph[:, ::-1]))
    (photos / "cleo.png").write_bytes(png(cv2.GaussianBlur(photograph, (0, 0), 12)))
    (photos / "dirk.png").write_bytes(b"not a picture")
    retivas.measure_files(photos, folder / "results", workers=0)
    return folder


@pytest.fixture
def results(cohort, tmp_path):
    """A copy of the cohort's study."""
    return shutil.copytree(cohort, tmp_path / "cohort") / "results"


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Start a server in this process. By default all of a test's servers share one study."""
    monkeypatch.setattr(serving, "_warm_up", lambda: None)
    running = []

    def start(folder=tmp_path / "workspace", port=0, **options):
        server = serving.Server(folder, port)
        thread = threading.Thread(target=server.run, kwargs=options, daemon=True)
        thread.start()
        server.finish = lambda: (server.stop(), thread.join())
        running.append(server)
        return server

    yield start
    for server in running:
        server.finish()


@pytest.fixture
def server(launch, request):
    """Of the cohort's study if the test uses that, and else of an empty one."""
    if "results" in request.fixturenames:
        return launch(request.getfixturevalue("results"))
    return launch()


@pytest.fixture
def study(server):
    return server.workspace.study


@pytest.fixture
def client(server):
    options = {"timeout": PATIENCE_SECONDS, "trust_env": False, "verify": False}
    with httpx.Client(base_url=server.url + "api/", **options) as client:
        yield client


@pytest.fixture
def image(client, eye):
    """The path in the API of an uploaded image."""
    added = client.post("images", params={"name": "eye.png"}, content=png(eye.pixels))
    return f"images/{added.json()['id']}"


@pytest.fixture(scope="package")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: put `chromium` on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport=SCREEN, reduced_motion="reduce")
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        expect.set_options(timeout=1000 * PATIENCE_SECONDS)
        yield page
        browser.close()


@pytest.fixture
def app(page, server):
    """The server's page. It must raise no error and ask for nothing from elsewhere."""
    faults = []

    def on_error(error):
        faults.append(error.stack)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            faults.append(request.url)

    page.on("pageerror", on_error)
    page.on("request", on_request)
    app = App(page)
    app.open(server.url)
    yield app
    page.remove_listener("pageerror", on_error)
    page.remove_listener("request", on_request)
    page.unroute_all(behavior="ignoreErrors")
    page.set_viewport_size(SCREEN)
    page.goto("about:blank")
    assert not faults


@pytest.fixture
def opened(app, eye):
    app.drop("eye.png", png(eye.pixels))
    return app


@pytest.fixture
def measuring(results, app):
    """The Measure tab, on the good photograph of the cohort."""
    app.show("anna.png")
    return app
