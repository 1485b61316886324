"""A study of many small photographs: how its time and memory grow, and whether it survives kills.

    python benchmarks/many_files.py DATA
    python benchmarks/many_files.py DATA --files 20000

The files are IDRiD's training photographs, reduced and each turned a little differently, and one in
twenty is bad. Only photographs that are graded as good at that size are used, so that every sound
file must be measured, with the bundled models. A twentieth of the files are run unbroken, and then
all of them into another study, with three kills. Needs a Unix.
"""

import argparse
import csv
import filecmp
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, suppress
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
import pydicom
from PIL import Image

import retivas
from retivas.threads import allowed_cores, work_alone

KB_EACH = 20
FEWEST_FOR_MEMORY = 5000  # With fewer files, the workers' peaks vary by more than the files add.
FOLDER = 100
MOST_TURN = 5  # Degrees.
KILLS = (0.2, 0.45, 0.7)
SUFFIXES = (".jpg", ".png", ".TIF", ".bmp", ".webp", ".ppm", ".dcm", "")
FAULTS = ("truncated", "empty", "text", "blank", "noise")


def reduced(photograph: Path, side: int, degrees: float) -> np.ndarray:
    """Turned before it is reduced, which keeps it sharp."""
    with Image.open(photograph) as image:
        pixels, (width, height) = np.asarray(image), image.size
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    turned = cv2.warpAffine(pixels, turn, (width, height), flags=cv2.INTER_CUBIC)
    return cv2.resize(turned, (side, round(side * height / width)), interpolation=cv2.INTER_AREA)


def is_good(photograph: Path, side: int) -> bool:
    return retivas.analyse(reduced(photograph, side, MOST_TURN)).quality.grade == "good"


def write_site(site: int, count: int, photographs: list[Path], side: int) -> dict[str, str]:
    """One folder of different pictures, the first in many formats. Gives each file's status."""
    random, expected = np.random.default_rng(site), {}
    for place in range(FOLDER):
        number, is_bad = site * FOLDER + place, place % 20 == 19
        stem, suffix = (place // 2, SUFFIXES[place]) if place < len(SUFFIXES) else (place, ".jpg")
        path = Path("in", f"site{site:03}", f"eye{stem}{suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        degrees = MOST_TURN * (2 * number / count - 1)
        picture = Image.fromarray(reduced(photographs[number % len(photographs)], side, degrees))
        if suffix == ".dcm":
            dataset = pydicom.Dataset()
            dataset.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
            dataset.set_pixel_data(np.array(picture), "RGB", 8)
            dataset.save_as(path, enforce_file_format=True)
        else:
            picture.save(path, None if suffix else "JPEG", quality=90, compress_level=1, method=0)
        fault = FAULTS[number // 20 % len(FAULTS)] if is_bad else None
        if fault in ("blank", "noise"):
            top = 256 if fault == "noise" else 1
            Image.fromarray(random.integers(top, size=(side, side, 3), dtype=np.uint8)).save(path)
        elif fault:
            content = {"truncated": path.read_bytes()[:3000], "empty": b"", "text": b"no picture"}
            path.write_bytes(content[fault])
        expected[str(path)] = {None: "ok", "blank": "unusable", "noise": "unusable"}.get(
            fault, "error"
        )
    return expected


def run(words: list[object], is_due: Callable[[], bool] = bool) -> tuple[float, float, bool]:
    """Run a command, and kill it when that is due.

    Returns:
        Its processes' seconds of processor time, the sum of their peak megabytes, and whether it
        was killed.
    """
    command = list(map(str, [sys.executable, "-m", "retivas", *words]))
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds, peaks = {}, {}
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in (process, *process.children()):
                seconds[each.pid] = sum(each.cpu_times()[:2])
                peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
        if is_due():
            process.kill()
        time.sleep(0.25)
    return sum(seconds.values()), sum(peaks.values()) / 1e6, process.returncode < 0


def results(output: Path) -> Iterator[dict[str, str]]:
    with (output / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)


def report(text: str, is_met: bool | None) -> None:
    verdict = {True: "met", False: "MISSED", None: "too few files to judge"}[is_met]
    print(f"{text}  ({verdict})", flush=True)


def compare_runs(data: Path, count: int, side: int, words: list[str]) -> None:
    real = sorted((data / "IDRiD-landmarks" / "train").glob("*.jpg"))[: count // 5]
    with ProcessPoolExecutor(allowed_cores(), initializer=work_alone) as pool:
        good = list(compress(real, pool.map(partial(is_good, side=side), real)))
        if not good:
            sys.exit(f"no photograph is graded as good at {side} pixels; try a larger --side")
        print(f"{count} files from the {len(good)} good photographs of {len(real)}", flush=True)
        write = partial(write_site, count=count, photographs=good, side=side)
        written = pool.map(write, range(count // FOLDER))
        expected = {file: status for site in written for file, status in site.items()}
    sites = sorted(Path("in").iterdir())
    few = sites[: max(2, len(sites) // 20)]
    small, words = len(few) * FOLDER, [*words, "-o"]
    run([*words, "warm", few[0] / "eye0.jpg"])
    few_seconds, few_peak, _ = run([*words, "few", *few])

    places = [Path("many", sites[int(share * len(sites))].name) for share in KILLS]
    legs = [run([*words, "many", "in"], is_due) for is_due in (*(p.exists for p in places), bool)]
    print("each leg:", "; ".join(f"{leg[0]:.0f} s, {leg[1]:.0f} MB" for leg in legs))
    each, few_each = sum(leg[0] for leg in legs) / count * 1000, few_seconds / small * 1000
    sizes = f"{count} files against {small}"
    report(f"processor time, {sizes}: {each:.0f} and {few_each:.0f} ms each", each < 1.1 * few_each)
    peak = max(leg[1] for leg in legs)
    growth = (peak - few_peak) * 1000 / (count - small)
    memory = f"{peak:.0f} and {few_peak:.0f} MB, or {growth:.1f} kB more for each file"
    is_small = growth < KB_EACH if count >= FEWEST_FOR_MEMORY else None
    report(f"peak memory, {sizes}: {memory}", is_small)

    rows = sorted((row["file"], row["status"]) for row in results(Path("many")))
    kills = sum(leg[2] for leg in legs)
    right, litter = set(rows) & set(expected.items()), list(Path("many").rglob("*.partial"))
    names = [path.relative_to("few") for path in Path("few").glob("site*/*")]
    same = filecmp.cmpfiles("few", "many", names, shallow=False)[0]
    report(
        f"killed {kills} times: {len(rows)} rows, {len(right)} right; {len(litter)} partial "
        f"files; {len(same)} of {len(names)} pictures as in the unbroken run",
        (kills, rows, same, litter) == (len(KILLS), sorted(expected.items()), names, []),
    )
    unbroken = {row["file"]: row for row in results(Path("few"))}
    alike = sum(row == unbroken.get(row["file"]) for row in results(Path("many")))
    report(f"{alike} of {len(unbroken)} rows as in the unbroken run", alike == len(unbroken))
    if words[0] == "measure":
        sound, cells = list(expected.values()).count("ok"), ("fractal_dimension", "avr")
        measured, with_avr = (sum(bool(r[c]) for r in results(Path("many"))) for c in cells)
        text = f"{measured} of {sound} sound files measured, {with_avr} with an AVR"
        report(text, measured == sound)
    print(f"a second run: {run([*words, 'many', 'in'])[0]:.1f} s of processor time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds IDRiD-landmarks")
    parser.add_argument("--command", default="measure", help="with any options, in quotes")
    parser.add_argument("--files", type=int, default=1000, help="a multiple of 100, from 500")
    parser.add_argument("--side", type=int, default=900, help="each picture's width, in pixels")
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the studies")
    options = parser.parse_args()
    data = options.data.absolute()
    with TemporaryDirectory() as scratch, chdir(options.keep or scratch):
        compare_runs(data, options.files, options.side, options.command.split())


if __name__ == "__main__":
    main()
