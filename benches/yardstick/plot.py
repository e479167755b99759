"""Draw the batch latencies of the `lru` cases from the file that `run --json` wrote."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

RANKS = {
    "p50_us": "50%",
    "p99_us": "99%",
    "p999_us": "99.9%",
    "p9999_us": "99.99%",
    "max_us": "max",
}
LINES = {"subject": "-", "jvm": "--", "rust-gc": "-.", "baseline": ":", "noise": ":"}


def draw(axes: Axes, case: str, rows: list[dict[str, Any]], names: list[str]) -> None:
    for row in rows:
        axes.plot(
            list(RANKS.values()),
            [row["median"][rank] for rank in RANKS],
            LINES[row["kind"]],
            color=f"C{names.index(row['impl'])}",
            label=row["impl"],
            linewidth=2.5 if row["kind"] == "subject" else 1.5,
            marker=".",
        )
    axes.set(title=case, yscale="log", xlabel="percentile")
    axes.grid(alpha=0.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what run --json wrote")
    parser.add_argument("picture", type=Path, help="a .png or .svg file to write")
    parser.add_argument("names", nargs="+", help="the peers and subjects to draw")
    options = parser.parse_args()

    cases: dict[str, list[dict[str, Any]]] = {}
    for row in json.loads(options.results.read_text())["results"]:
        is_lru = row["case"].startswith("lru")
        if is_lru and row["impl"] in options.names and "max_us" in row["median"]:
            cases.setdefault(row["case"], []).append(row)
    if missing := set(options.names) - {row["impl"] for rows in cases.values() for row in rows}:
        parser.error(f"{options.results} has no latencies for {', '.join(sorted(missing))}")

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    panels = figure.subplots(ncols=len(cases), sharey=True, squeeze=False)[0]
    for axes, (case, rows) in zip(panels, cases.items(), strict=True):
        draw(axes, case, rows, options.names)
    panels[0].set_ylabel("time of 16 operations, µs")
    panels[0].legend()
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
