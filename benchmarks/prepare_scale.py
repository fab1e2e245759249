"""Time `fairtell prepare` on made-up reviews, and measure the peak memory of all its processes.

python benchmarks/prepare_scale.py 100000 1000000
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil  # installed with MindSpore

SOURCE = Path(__file__).resolve().parents[1] / "src"
PREPARE = (
    "import sys; from fairtell.config import make_config; from fairtell.data.preparing import run_prepare; "
    "run_prepare(make_config(dataset_path=sys.argv[1], output_path=sys.argv[2]))"
)
ADJECTIVES = ("great", "poor", "smooth", "noisy", "sturdy", "small", "lovely", "awful", "bright", "cheap")
SENTENCES = (
    "The {noun} is very {first} and quite {second}.",
    "It has a {first} {noun}, but the {other} wasn't {second} enough for us.",
    "We ordered it on day {number} of our trip and then waited for the {noun} to arrive.",
    "If you plan to use the {noun} every day, ask somebody about the {other} before you decide.",
    "My brother had one for {number} weeks (a present) and he never said a word about it.<br />",
    "I would probably come back, although I have not compared it with many others yet!",
)
SENTENCES_PER_REVIEW = 7  # about 500 characters
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


def write_reviews(path: Path, count: int) -> None:
    """Long-tailed users, items and nouns; 5,000 nouns are made-up words."""
    rng = np.random.default_rng(0)
    nouns = ["".join(rng.choice(SYLLABLES, 3)) + "n" for _ in range(5_000)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["user", "item", "rating", "text"])
        for _ in range(count):
            text = " ".join(
                SENTENCES[int(shape * len(SENTENCES))].format(
                    noun=nouns[int(len(nouns) ** noun) - 1],
                    other=nouns[int(len(nouns) ** other) - 1],
                    first=ADJECTIVES[int(first * len(ADJECTIVES))],
                    second=ADJECTIVES[int(second * len(ADJECTIVES))],
                    number=2 + int(first * 50),
                )
                for shape, noun, other, first, second in rng.random((SENTENCES_PER_REVIEW, 5)).tolist()
            )
            user, item, rating = rng.random(3).tolist()
            writer.writerow(
                [f"u{int(user**2 * count / 10)}", f"i{int(item**3 * count / 20)}", 1 + int(rating * 5), text]
            )


def measure(reviews: Path, output: Path) -> tuple[float, float]:
    """Wall seconds, and the largest sum of resident bytes over the process and its workers."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-c", PREPARE, str(reviews), str(output)]
    with psutil.Popen(
        command, env={**os.environ, "PYTHONPATH": str(SOURCE)}, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
            time.sleep(0.1)
    if process.returncode:
        sys.exit("prepare failed")
    return time.perf_counter() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000], help="numbers of reviews")
    sizes = parser.parse_args().sizes
    print("| reviews | file | examples | wall time | peak memory |\n|---|---|---|---|---|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            reviews, output = Path(folder, "reviews.csv"), Path(folder, "prepared")
            write_reviews(reviews, size)
            seconds, peak = measure(reviews, output)
            tuples = json.loads((output / "stats.json").read_text())["tuples"]
            megabytes = reviews.stat().st_size / 1e6
            print(
                f"| {size:,} | {megabytes:.0f} MB | {tuples:,} | {seconds:.0f} s | {peak / 1e9:.2f} GB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
