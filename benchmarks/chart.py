# /// script
# dependencies = ["matplotlib>=3.9,<4"]
# ///
"""Draws docs/speed.svg from three outputs of `speed.py`: `uv run benchmarks/chart.py SMALL MEDIUM LARGE`"""

import json
import sys
from pathlib import Path

from matplotlib import pyplot

FIGURES = {
    "cold_first_answer_s": "first answer from cold",
    "name_p50_ms": "identifier, p50",
    "question_p50_ms": "question, p50",
    "edit_to_found_ms": "save until found",
    "reconnect_answer_ms": "new client until first answer",
    "cli_search_ms": "one search command",
    "reply_chars": "characters in a reply",
    "memory_mb": "memory",
}
TREES = {"small": "#9ecae1", "medium": "#4292c6", "large": "#08306b"}

pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9}
figure, axes = pyplot.subplots(figsize=(7.5, 5), layout="constrained")
for number, ((tree, colour), path) in enumerate(zip(TREES.items(), sys.argv[1:], strict=True)):
    run = json.loads(Path(path).read_text().splitlines()[-1])
    ratios = [run["semble"][name] / run["codelode"][name] for name in FIGURES]
    rows = [position + 0.27 * (number - 1) for position in range(len(FIGURES))]
    bars = axes.barh(rows, [ratio - 1 for ratio in ratios], 0.25, left=1, color=colour, label=tree)
    axes.bar_label(bars, [f"{ratio:.{int(ratio < 10)}f}" for ratio in ratios], padding=2, fontsize=8)
axes.set(xscale="log", xlim=(0.2, 3000), xlabel="times better than semble; left of 1, semble is ahead")
axes.set_yticks(range(len(FIGURES)), FIGURES.values())
axes.xaxis.set_major_formatter("{x:g}")
axes.axvline(1, color="black", linewidth=0.8)
axes.spines[["top", "right"]].set_visible(False)
axes.invert_yaxis()
axes.legend(frameon=False)
figure.savefig(Path(__file__).parents[1] / "docs/speed.svg", metadata={"Date": None, "Creator": None})
