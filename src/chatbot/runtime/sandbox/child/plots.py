"""Saves every matplotlib figure as a PNG file, whether the script shows it, saves it or forgets it."""

import itertools
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import hooks
from .chart_style import finish_chart, set_chart_style

_MOST_POINTS = 200


def watch(folder: Path, code: Callable[[], str]) -> "PlotSaver":
    saver = PlotSaver(folder, code)
    hooks.when_imported("matplotlib", set_chart_style)
    hooks.when_imported("matplotlib.pyplot", saver.adapt)
    return saver


def is_drawing(value: Any) -> bool:
    """Whether this is what a plotting call returns, and so no result."""
    if isinstance(value, list | tuple) and value:
        value = value[-1]
    elif getattr(value, "dtype", None) == "object" and hasattr(value, "flat") and value.size:
        value = value.flat[0]
    if isinstance(value, list) and value:
        value = value[-1]
    return type(value).__module__.startswith(("matplotlib", "seaborn", "mpl_toolkits"))


class PlotSaver:
    def __init__(self, folder: Path, code: Callable[[], str]) -> None:
        self._folder = folder
        self._code = code
        self._pyplot: Any = None
        self._saved: weakref.WeakSet[Any] = weakref.WeakSet()
        self._last_saved: Any = None
        self._plotted: list[Any] = []
        self.missing_letters = ""
        """The letters in its charts that no installed font has."""

    def save_open_figures(self) -> None:
        if self._pyplot is None:
            return
        for figure in map(self._pyplot.figure, self._pyplot.get_fignums()):
            if figure.axes and figure not in self._saved:
                paths = (self._folder / f"figure-{number}.png" for number in itertools.count(1))
                figure.savefig(next(path for path in paths if not path.exists()), dpi=120, bbox_inches="tight")
        self._pyplot.close("all")

    def plotted_values(self) -> Any:
        return self._plotted[0] if len(self._plotted) == 1 else self._plotted or None

    def adapt(self, pyplot: Any) -> None:
        self._pyplot = pyplot
        save = pyplot.Figure.savefig

        def savefig(figure: Any, target: Any = None, *arguments: Any, **options: Any) -> None:
            target = options.pop("fname", target)
            if not figure.axes and self._last_saved is not None:
                figure = self._last_saved  # `savefig` after `show` would give a blank picture.
            with suppress(Exception):  # A chart that cannot be tidied is saved as it is.
                self.missing_letters += finish_chart(figure, self._code())
                if str(target).lower().endswith(".png") and "format" not in options and (title := _title(figure)):
                    options.setdefault("metadata", {"Title": title})  # A report takes it as the caption.
            save(figure, target, *arguments, **options)
            if isinstance(target, str | os.PathLike) and self._is_kept_png(Path(target)) and figure not in self._saved:
                self._saved.add(figure)
                self._last_saved = figure
                self._plotted += _series(figure)

        def show(*arguments: Any, **options: Any) -> None:
            self.save_open_figures()

        pyplot.Figure.savefig = savefig
        pyplot.Figure.show = lambda *arguments, **options: None
        pyplot.show = show

    def _is_kept_png(self, path: Path) -> bool:
        return path.suffix.lower() in (".png", "") and path.resolve().is_relative_to(self._folder)


def _title(figure: Any) -> str:
    titles = [axes.get_title(side) for axes in figure.axes for side in ("left", "center")]
    return str(figure.get_suptitle() or "; ".join(filter(None, titles))).replace(r"\$", "$")


def _series(figure: Any) -> Iterator[Any]:
    for axes in figure.axes:
        for line in axes.lines:
            if 0 < len(line.get_ydata()) <= _MOST_POINTS:
                yield list(line.get_ydata())
        for bars in axes.containers:
            heights = getattr(bars, "datavalues", None)
            if heights is not None and len(heights) <= _MOST_POINTS:
                axis = axes.yaxis if bars.orientation == "horizontal" else axes.xaxis
                labels = [label.get_text() for label in axis.get_ticklabels()]
                is_named = "Auto" not in type(axis.get_major_locator()).__name__ and len(set(labels)) == len(heights)
                yield dict(zip(labels, heights, strict=False)) if is_named else list(heights)
