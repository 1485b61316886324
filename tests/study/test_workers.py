"""Real processes, really killed."""

import json
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from PIL import Image

import retivas
from retivas.progress import silent
from retivas.study import cluster, processes, workers
from retivas.study.locking import hold

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends Unix signals")


@pytest.fixture
def whole(draw, run, contents):
    """The files of an undisturbed run in this process."""
    draw(*(f"in/{number}.bmp" for number in range(16)))
    run("in", output="whole")
    return contents("whole")


@pytest.fixture
def _interruptible():
    """A background job ignores Ctrl-C, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_interruptible")
def test_after_a_kill_and_ctrl_c_the_results_are_the_same(
    whole, small_model, start, wait_for, contents, table, run
):
    command = ["-m", "retivas", "segment", "in", "-o", "out", "--model", small_model]
    process = start(*command, "--workers", 1)
    wait_for(Path("out/1_overlay.jpg").exists)
    assert psutil.Process(process.pid).children()
    process.kill()
    process.communicate()  # This returns only once the worker has let go of the pipe too.
    assert not Path("out/9_overlay.jpg").exists()

    Path("out/.0123456789abcdef.partial").touch()
    process = start(*command, "--workers", 1)
    wait_for(Path("out/3_overlay.jpg").exists)
    for each in (*psutil.Process(process.pid).children(), process):
        each.send_signal(signal.SIGINT)
    log = process.communicate()[1]
    assert (process.returncode, "Traceback" in log, "\x1b" in log) == (130, False, False)
    assert {row["status"] for row in table()} == {"ok", "error"}

    assert run("in").reused > 0
    assert contents() == whole


def test_a_killed_worker_is_replaced(whole, run, contents):
    others = set(psutil.Process().children())

    def kill_one(stage, done, total):
        if done == 3:
            (set(psutil.Process().children()) - others).pop().kill()

    assert run("in", workers=2, progress=kill_one).counts == {"ok": 16}
    assert contents() == whole
    assert set(psutil.Process().children()) == others


def test_a_file_that_kills_its_worker_gets_an_error_row(draw, run, monkeypatch):
    draw("in/a.bmp", "in/fatal.bmp", "in/z.bmp")
    crash = (
        "import os; from retivas.study import job; load = job.analyse; "
        "job.analyse = lambda p, m, **k: os._exit(1) if p.stem == 'fatal' else load(p, m, **k); "
    )
    monkeypatch.setattr(workers, "_START", crash + workers._START)
    monkeypatch.setattr(workers, "ATTEMPTS", 2)
    outcome = run("in", workers=1)
    assert outcome.counts == {"ok": 2, "error": 1}
    assert "fatal.bmp: the worker died" in outcome.errors[0]


class Sleeper:
    def process(self, task):
        time.sleep(task)
        return task

    def failed(self, task, cause):
        return cause


def test_a_worker_that_hangs_is_replaced(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    hung, done = workers.run_tasks(Sleeper(), [600, 0], workers=1, time_limit=3)
    assert ("stopped after 3 seconds" in hung, done) == (True, 0)


@pytest.mark.parametrize("tasks", [[], [0]])
def test_a_worker_with_a_head_start_is_used_and_then_ended(monkeypatch, tasks):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    monkeypatch.setattr(workers, "allowed_cores", lambda: 2)
    others = psutil.Process().children()
    with workers.head_start(lambda: "loaded", None, "json") as loaded:
        [early] = set(psutil.Process().children()).difference(others)
        monkeypatch.setattr(processes, "launch", None)
        assert list(workers.run_tasks(Sleeper(), tasks, workers=1)) == tasks
    assert (loaded, early.is_running()) == ("loaded", False)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_commands_workers_are_copies_of_it_and_end_with_it(
    whole, small_model, start, wait_for, contents
):
    command = ["-W", "error", "-m", "retivas", "segment", "in", "-o", "out", "--model", small_model]
    with hold(Path("out").resolve(), silent):  # The command waits, with its workers ready.
        process = start(*command, "--workers", 3)
        parent = psutil.Process(process.pid)
        wait_for(lambda: len(parent.children()) == 3)
        assert [child.cmdline() for child in parent.children()] == [parent.cmdline()] * 3
        process.kill()
        assert "Traceback" not in process.communicate()[1]  # No worker holds the pipe any more.

        process = start(*command, "--workers", 2)
        wait_for(lambda: len(psutil.Process(process.pid).children()) == 2)
        psutil.Process(process.pid).children()[0].kill()
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, contents()) == (0, whole)


@pytest.mark.parametrize("source", ["in", "list.csv"])
def test_a_commands_lone_picture_gets_every_core(draw, small_model, start, source):
    draw("in/a.png")
    Path("list.csv").write_text("file\nin/a.png\n")
    script = """
import sys, psutil
from retivas import cli, threads

def thread_map(function, items):
    print("Threads:", threads.thread_count(), psutil.Process().children(), file=sys.stderr)
    return list(map(function, items))

threads.allowed_cores, threads.thread_map = lambda: 3, thread_map
cli.main()
"""
    process = start("-c", script, "segment", source, "-o", "out", "--model", small_model)
    assert "Threads: 3 []" in process.communicate()[1]
    assert process.returncode == 0


def test_a_process_with_threads_is_not_forked():
    stop = threading.Event()
    threading.Thread(target=stop.wait).start()
    try:
        assert not processes.can_fork()
    finally:
        stop.set()


def test_a_time_limit_holds_for_a_lone_file(draw, run):
    draw("a.png")
    assert "stopped after 0.001 seconds" in run("a.png", workers=None, time_limit=0.001).errors[0]


def test_a_cluster_gives_up_a_task_that_hangs(monkeypatch):
    monkeypatch.setattr(cluster, "work_on_one_core", Sleeper.process)
    assert "stopped after 0.05 seconds" in cluster._work_in_time(Sleeper(), 2, 0.05)


@pytest.mark.parametrize(("limit", "count"), [("1900000000", 3), ("1000", 1), ("max", 8)])
def test_workers_fit_the_cores_and_the_memory(monkeypatch, limit, count):
    Path("memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(workers, "_CGROUP_MEMORY", Path("memory.max"))
    monkeypatch.setattr(workers, "allowed_cores", lambda: 8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**11))
    assert workers.usual_count() == count


def test_workers_that_cannot_start_stop_the_run(draw, run, monkeypatch):
    draw("a.bmp")
    monkeypatch.setattr(workers, "_START", "pass")
    with pytest.raises(retivas.RetivasError, match="no worker process"):
        run("a.bmp", workers=1)


def test_writes_that_really_fail_stop_the_run(whole, small_model, start, run, contents):
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)); "
        "from retivas.cli import main; main()"
    )
    process = start("-c", limited, "segment", "in", "-o", "out", "--model", small_model)
    log = process.communicate()[1]
    assert (process.returncode, "same command" in log, "Traceback" in log) == (1, True, False)
    run("in")
    assert contents() == whole


def test_a_dask_cluster_that_loses_a_worker(whole, run, contents, start):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    found = ["--scheduler-file", "scheduler.json"]
    start("-m", "distributed.cli.dask_scheduler", *local, *found, "--port", 0)
    alone = ["--no-nanny", "--nthreads", 1, "--local-directory", "dask"]
    pair = [start("-m", "distributed.cli.dask_worker", *local, *found, *alone) for _ in range(2)]
    for worker in pair:
        assert any("Registered to" in line for line in worker.stderr)
    address = json.loads(Path("scheduler.json").read_text())["address"]

    def kill_one(stage, done, total):
        if done == 3:
            pair[0].kill()

    assert run("in", workers=None, scheduler=address, progress=kill_one).counts == {"ok": 16}
    assert (pair[0].wait(), pair[1].poll()) == (-signal.SIGKILL, None)
    assert contents() == whole


def test_a_scheduler_that_does_not_answer_is_a_wrong_call(draw, run):
    import dask

    draw("a.bmp")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(retivas.UsageError, match="no Dask scheduler answers"):
            run("a.bmp", workers=None, scheduler=address)
    assert not Path("out").exists()


@pytest.mark.parametrize("is_notebook", [False, True])
def test_a_script_needs_no_main_guard(draw, small_model, start, table, is_notebook):
    draw("in/a.bmp")
    call = f"retivas.segment_files('in', 'out', {str(small_model)!r}, workers=1)"
    Path("plain.py").write_text(f"import retivas\nopen('runs', 'a').write('.')\n{call}")
    # A notebook's code has no file, runs in an event loop, and prints to no real stream.
    notebook = (
        "import asyncio, io, sys\n"
        "sys.stdin, sys.stdout, sys.stderr = None, io.StringIO(), io.StringIO()\n"
        "async def cell(): exec(open('plain.py').read())\n"
        "asyncio.run(cell())"
    )
    assert start(*(["-c", notebook] if is_notebook else ["plain.py"])).wait() == 0
    assert (Path("runs").read_text(), table()[0]["status"]) == (".", "ok")


def test_one_picture_loads_no_library_that_it_does_not_need(start):
    spare = {"scipy", "skimage", "sklearn", "numba", "matplotlib", "pydicom", "psutil", "rich"}
    script = (
        "import atexit, sys; from retivas.cli import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    Image.open(retivas.sample_path()).resize((192, 192)).save("a.jpg")
    loaded = set(start("-c", script, "segment", "a.jpg", "-o", "out").communicate()[1].split())
    assert "onnxruntime" in loaded
    assert not loaded.intersection(spare)
