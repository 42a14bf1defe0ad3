#!/usr/bin/env python3
"""Turns the output of `scripts/bench --json` into a Markdown table and a plot."""

import argparse
import json
import math
import textwrap
from pathlib import Path
from typing import Any

Json = dict[str, Any]
OURS = "vkarena"
COLUMNS = {
    OURS: "#d55e00",
    "ash": "#555555",
    "wgpu": "#0072b2",
    "CuPy": "#009e73",
    "PyTorch": "#cc79a7",
    "torch.compile": "#e69f00",
}


def rounded(figure: float) -> str:
    """To three digits, as the benchmark prints them."""
    decimals = min(max(2 - math.floor(math.log10(figure)), 0), 4) if figure > 0 else 0
    return f"{figure:,.{decimals}f}"


def column(entry: Json) -> str:
    """A variant such as "ash addresses" goes with its library."""
    return str(entry["name"].split()[0])


def title(row: Json) -> str:
    if row["unit"] in ("GB/s", "Gkeys/s"):
        count = f"2^{row['len'].bit_length() - 1}" if row["len"].bit_count() == 1 else row["len"]
        return f"{row['title']}, {count} elements"
    return str(row["title"])


def cell(entry: Json) -> str:
    variant = entry["name"].removeprefix(column(entry))
    if "error" in entry:
        return f"failed{variant}"
    return f"{rounded(entry['median'])} ±{entry['spread'] * 50:.0f}%{variant}"


def table(header: list[str], lines: list[list[str]]) -> str:
    rows = [header, ["---"] * len(header), *lines]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in rows)


def markdown(results: Json) -> str:
    rows = results["rows"]
    names = [it for it in COLUMNS if any(column(e) == it for r in rows for e in r["entries"])]
    figures = [
        [title(row), row["unit"]]
        + ["; ".join(cell(e) for e in row["entries"] if column(e) == name) for name in names]
        for row in rows
    ]
    peers = [it for it in results["contenders"] if it["name"] in names and it["version"]]
    versions = "".join(f", {it['name']} {it['version']}" for it in peers)
    return "\n\n".join(
        [
            f"{results['device']} ({results['driver']}){versions}.\n"
            "Each figure is a median, ± half its interquartile range.",
            table(["work", "unit", *names], figures),
        ]
    )


def plot(results: Json, path: Path) -> None:
    """A panel of bars for each row that has a peer. Whiskers span all the samples."""
    import matplotlib.pyplot as plt

    panels = [(row, [e for e in row["entries"] if "median" in e]) for row in results["rows"]]
    panels = [(row, entries) for row, entries in panels if len(entries) > 1]
    if not panels:
        raise SystemExit("no row has a peer, so there is nothing to plot")
    plt.rcParams.update({"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": OURS})
    bars = max(len(entries) for _, entries in panels)
    lines = math.ceil(len(panels) / 3)
    figure = plt.figure(figsize=(11, 0.3 + (0.5 + 0.17 * bars) * lines), layout="constrained")
    figure.suptitle(results["device"], fontweight="bold")
    for i, (row, entries) in enumerate(panels):
        axes = figure.add_subplot(lines, 3, i + 1)
        for y, entry in enumerate(entries):
            median, least, most = entry["median"], min(entry["samples"]), max(entry["samples"])
            axes.barh(y, median, color=COLUMNS[column(entry)])
            axes.plot([least, most], [y, y], color="black", linewidth=0.6)
            axes.text(1, y, rounded(median), va="center", transform=axes.get_yaxis_transform())
        better = "more" if row["more_is_better"] else "less"
        heading = textwrap.fill(f"{title(row)}: {row['unit']}, {better} is better", 42)
        axes.set_title(heading, loc="left", fontsize=8)
        axes.set_yticks(range(len(entries)), [entry["name"] for entry in entries])
        longest = max(entry["median"] for entry in entries)
        axes.set(xticks=[], xlim=(0, 1.1 * longest), ylim=(bars - 0.5, -0.5))
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom", "left"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file")
    parser.add_argument("--plot", type=Path, help="an SVG or PNG file to draw; needs matplotlib")
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text(encoding="utf-8"))
    print(markdown(results))
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
