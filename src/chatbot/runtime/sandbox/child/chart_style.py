"""The default look of charts. Whatever a script chooses for itself wins. An exported script gets a copy of this."""

import itertools
import warnings
from typing import Any


def set_chart_style(matplotlib: Any) -> None:
    # Okabe and Ito's colours, then three of Tol's: people with any common colour blindness can tell them apart.
    colours = "0072B2 E69F00 009E73 CC79A7 56B4E9 D55E00 F0E442 555555 332288 882255 999933"
    axes = {"titlesize": 14, "titleweight": "bold", "titlepad": 12, "labelsize": 11, "axisbelow": True}
    axes |= {"spines.top": False, "spines.right": False, "formatter.useoffset": False, "formatter.limits": (-5, 15)}
    axes["prop_cycle"] = matplotlib.cycler(color=[f"#{colour}" for colour in colours.split()])
    matplotlib.rcParams.update({f"axes.{name}": value for name, value in axes.items()})
    matplotlib.rcParams.update({"figure.figsize": (8, 4.8), "font.size": 11, "lines.linewidth": 2, "grid.alpha": 0.4})


def finish_chart(figure: Any, code: str) -> str:
    """Makes a figure's labels legible, except in ways that the script's `code` has seen to itself.

    Returns the letters that no installed font has.
    """
    with warnings.catch_warnings(action="ignore"):
        plain = [axes for axes in figure.axes if axes.name == "rectilinear" and axes.axison]
        for axis in (axis for axes in plain for axis in (axes.xaxis, axes.yaxis)):
            if "ticklabel_format" not in code and axis.isDefault_majfmt and axis.get_scale() == "linear":
                format_ticks(axis)
        figure.draw_without_rendering()
        missing_letters = add_fonts(figure)
        for axes in plain:
            if not any(word in code for word in ("rot=", "rotation=", "set_rotation", "autofmt_xdate")):
                turn_labels(axes)
            if not any(word in code for word in ("figsize", "set_size_inches")):
                rows = len(axes.get_yticklabels()) * len(figure.axes) ** 0.5
                figure.set_figheight(min(max(figure.get_figheight(), 0.22 * rows + 1.2), 30))
            legend = axes.get_legend()
            if legend and "loc=" not in code and "bbox_to_anchor" not in code:
                move_legend(axes, legend)
        if figure.get_layout_engine() is None and "subplots_adjust" not in code and "add_axes" not in code:
            figure.tight_layout()
    return missing_letters


def add_fonts(figure: Any) -> str:
    """Has installed fonts stand in for the letters that the figure's own lacks. Returns those that none has."""
    from matplotlib import font_manager, text

    def letters_of(path: str) -> set[str]:
        try:
            font = font_manager.get_font(path)
        except (OSError, RuntimeError):
            return set()
        return set(map(chr, font.get_charmap())) if font.scalable and "Last" not in font.family_name else set()

    labels = figure.findobj(text.Text)
    missing = {letter for label in labels for letter in label.get_text() if letter.isalnum() and not letter.isascii()}
    if missing:
        missing -= letters_of(font_manager.findfont(font_manager.FontProperties()))
    if not missing:
        return ""
    # Matplotlib's own list of fonts is cached, and lacks any that was installed since.
    paths = font_manager.findSystemFonts(font_manager.X11FontDirectories + font_manager.OSXFontDirectories)
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path)):
        if missing and (found := missing & letters_of(path)):
            missing -= found
            font_manager.fontManager.addfont(path)
            for label in labels:
                label.set_fontfamily([*label.get_fontfamily(), font_manager.get_font(path).family_name])
    return "".join(sorted(missing))


def format_ticks(axis: Any) -> None:
    from matplotlib import ticker

    if not isinstance(axis.get_major_formatter(), ticker.ScalarFormatter):
        return
    low, high = sorted(axis.get_view_interval())
    if axis.isDefault_majloc and 1800 < low < high < 2200 and high - low >= 1:  # Years, most likely.
        axis.set_major_locator(ticker.MaxNLocator("auto", integer=True))
    elif 1000 <= max(-low, high) < 1e15 and not 1800 < low < high < 2200:
        axis.set_major_formatter(lambda value, place: f"{round(value, 6):,.15g}")


def turn_labels(axes: Any) -> None:
    """Sets the labels below a chart as level as they can be without overlapping, and thins them if that fails."""
    labels = [label for label in axes.get_xticklabels() if label.get_text() and label.get_visible()]
    for label in labels:
        label.set_rotation(0)
    boxes = sorted((label.get_window_extent() for label in labels), key=lambda box: box.x0 + box.x1)
    if all(first.x1 + 6 <= second.x0 for first, second in itertools.pairwise(boxes)):
        return
    pitch = min((b.x0 + b.x1 - a.x0 - a.x1) / 2 for a, b in itertools.pairwise(boxes)) / max(
        box.height for box in boxes
    )
    for number, label in enumerate(labels):
        label.set(
            rotation=40 if pitch > 1.6 else 90,
            ha="right",
            va="top" if pitch > 1.6 else "center",
            rotation_mode="anchor",
        )
        label.set_visible(number % (int(1 / max(pitch, 0.001)) + 1) == 0)


def move_legend(axes: Any, legend: Any) -> None:
    """Moves a legend beside its chart, if it covers a bar."""
    box = legend.get_window_extent()
    if any(box.overlaps(bar.get_window_extent()) for bar in axes.patches[:2000]):
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))
