"""Kaplan-Meier curves above the numbers at risk. Lengths are in points."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from icer_core.export.figures.colours import cluster_colour
from icer_core.export.figures.style import MUTED, Names, cluster_label, new_figure, plain, width_of
from icer_core.reports.survival import Survival, SurvivalCurve, log_rank_text

_WIDTH, _HEIGHT, _LINE = 290, 190, 11
_MOST_BANDS, _MOST_CURVES, _MOST_MARKS = 4, 30, 150


def draw(survival: Survival, names: Names) -> Figure:
    largest = sorted(survival["curves"], key=lambda curve: -curve["n_samples"])[:_MOST_CURVES]
    curves = sorted(largest, key=lambda curve: curve["cluster"])
    titles = [_title(curve, names) for curve in curves]
    left, table_height = width_of(titles) + 46, _LINE * len(curves)
    width, height = left + _WIDTH + 20, 24 + _HEIGHT + 50 + table_height + 8
    figure = new_figure(width, height)
    x, w = left / width, _WIDTH / width
    axes = figure.add_axes((x, 1 - (24 + _HEIGHT) / height, w, _HEIGHT / height))
    table = figure.add_axes((x, 8 / height, w, table_height / height), sharex=axes)
    table.set_axis_off()
    table.set_ylim(len(curves) - 0.5, -0.5)

    ticks, last = survival["risk_times"], max(curve["time"][-1] for curve in curves)
    for row, (curve, title) in enumerate(zip(curves, titles, strict=True)):
        colour = cluster_colour(curve["cluster"])
        _draw_curve(axes, curve, title, colour, len(curves) <= _MOST_BANDS)
        for tick, count in zip(ticks, curve["numbers_at_risk"], strict=True):
            table.text(tick, row, f"{count:,}", ha="center", va="center")
        beside = table.get_yaxis_transform()
        ends = np.array([8 - left, 20 - left]) / _WIDTH
        table.plot(ends, [row, row], color=colour, lw=2, transform=beside, clip_on=False)
        table.text((24 - left) / _WIDTH, row, title, va="center", transform=beside)
    table.set_title("Number at risk", x=(8 - left) / _WIDTH, ha="left", pad=3)
    axes.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    axes.set(xlim=(0, 1.02 * max(last, ticks[-1]) or 1), ylim=(0, 1.02))
    axes.set(xlabel=plain(survival["columns"]["time"], 60), ylabel="Survival probability")
    test = "no test" if survival["p_value"] is None else log_rank_text(survival["p_value"])
    axes.set_title(test.capitalize(), loc="left")
    if len(curves) < len(survival["curves"]):
        axes.set_title(f"The {len(curves)} largest clusters", loc="right", color=MUTED)
    elif len(curves) <= _MOST_BANDS:
        axes.set_title("Bands: 95% intervals", loc="right", color=MUTED)
    return figure


def _title(curve: SurvivalCurve, names: Names) -> str:
    title = f"Cluster {cluster_label(curve['cluster'], names)}"
    return f"{title}, too few to judge" if curve["too_few"] else title


def _draw_curve(axes: Axes, curve: SurvivalCurve, title: str, colour: str, band: bool) -> None:
    time = np.r_[0, curve["time"]]
    alive, low, high = (
        np.array([1, *values], float) for values in (curve["survival"], curve["low"], curve["high"])
    )
    width = 0.5 if curve["too_few"] else 1.4
    axes.step(time, alive, where="post", color=colour, lw=width, label=title)
    if band and not curve["too_few"]:
        ends = np.nan_to_num(low), np.nan_to_num(high)
        axes.fill_between(time, *ends, step="post", color=colour, alpha=0.15, lw=0)
    if len(marks := np.flatnonzero(curve["censored"]) + 1) <= _MOST_MARKS:
        axes.plot(time[marks], alive[marks], "|", color=colour, ms=5, mew=0.8, clip_on=False)
