"""The benchmarks' charts, each written as PNG and SVG."""

from pathlib import Path

import numpy as np
from harness import OURS, Row, machine
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

BLUE, PALE_BLUE, GREY = "#1b5fa8", "#8dbbe6", "#666666"


def _save(figure: Figure, title: str, stem: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, fontweight="bold")
    figure.supxlabel(machine(), fontsize=8, color=GREY)
    for suffix in (".png", ".svg"):
        figure.savefig(stem.with_suffix(suffix), dpi=150)


def speedups(cells: list[Row], stem: Path) -> None:
    kernels, sizes, dtypes = (
        list(dict.fromkeys(cell[key] for cell in cells)) for key in ("kernel", "size", "dtype")
    )
    figure = Figure((2.5 + 1.8 * max(len(kernels), 3), 4.2), layout="constrained")
    panels = figure.subplots(1, len(kernels), sharex=True, sharey=True, squeeze=False)[0]
    height = 0.8 / len(dtypes)
    for axes, kernel in zip(panels, kernels, strict=True):
        for index, (dtype, color) in enumerate(zip(dtypes, (BLUE, PALE_BLUE), strict=False)):
            rows = [cell for cell in cells if (cell["kernel"], cell["dtype"]) == (kernel, dtype)]
            places = [sizes.index(row["size"]) - 0.4 + (index + 0.5) * height for row in rows]
            values = [row["speedup"] for row in rows]
            bars = axes.barh(places, values, height, color=color, label=dtype)
            axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
        axes.axvline(1, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
        axes.set_title(kernel, family="monospace", fontsize=10)
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.tick_params(axis="y", length=0)
    first = panels[0]
    first.set_xlim(0, 1.2 * max(1, *(cell["speedup"] for cell in cells)))
    first.set_yticks(np.arange(len(sizes)), [size.replace(",", ", ") for size in sizes])
    first.set_ylabel("rows, features, units, outputs")
    first.invert_yaxis()
    figure.legend(*first.get_legend_handles_labels(), loc="outside lower right", ncols=2,
                  frameon=False)  # fmt: skip
    _save(figure, "fastrbf's speed-up over the fastest peer in each case", stem)


def error_against_time(models: list[Row], n_sets: int, stem: Path) -> None:
    figure = Figure((10, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, step in zip(panels, ("fit", "predict"), strict=True):
        for row in models:
            point, color = (row[f"{step}_s"], row["error"]), BLUE if row["model"] == OURS else GREY
            axes.scatter(*point, color=color, s=50)
            axes.annotate(row["model"], point, (6, 4), textcoords="offset points", color=color)
        axes.set(xscale="log", xlabel=f"seconds to {step}")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(0.2)
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("test error")
    _save(figure, f"Error against time, untuned: geometric means over {n_sets} data sets", stem)
