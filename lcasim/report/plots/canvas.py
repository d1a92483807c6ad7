"""What all plots share: their style, their fonts and their file formats."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito
_MARKERS = "osD^vPX*"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
# Tried in turn for a character that matplotlib's own font lacks: those of macOS, Windows and Linux.
_OTHER_FONTS = (
    *("Arial Unicode MS", "Hiragino Sans GB", "Hiragino Sans", "Apple SD Gothic Neo"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
)
_STYLE: Any = {
    "text.parse_math": False,  # users' names are never formulas
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.hashsalt": "lcasim",
}
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def drawing(size: tuple[float, float], image: str) -> Iterator[tuple[Figure, Callable[[], bytes]]]:
    """A figure, and a function that gives its file as png, svg or pdf."""
    style = _STYLE | {"font.family": list(_fonts())}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(size, dpi=130, layout="constrained")

        def saved() -> bytes:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=image, metadata=_UNDATED[image])
            return buffer.getvalue()

        yield figure, saved


def look(index: int, name: str) -> dict[str, Any]:
    colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.1, "label": f" {short(name, 60)}"}


def legend(figure: Figure, grid: Sequence[Axes]) -> None:
    entries = {name: handle for axes in grid for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    columns = max(1, int(figure.get_figwidth() * 11 // (7 + max(map(len, entries), default=0))))
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)


def name_places(axes: Axes, names: Sequence[str], letters: int, slant: int, step: int = 1) -> None:
    """Names x = 0, 1, 2 and so on, at a slant if they take more than the `letters` that fit across the axes."""
    shown = names[::step]
    is_crowded = (max(map(len, shown)) + 1) * len(shown) > letters
    tilt: dict[str, Any] = {"rotation": slant, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(0, len(names), step), shown, **tilt)
    axes.set_xlim(-0.5, len(names) - 0.5)


def short(text: str, most: int = 32) -> str:
    """A label that fits, in which a character that no font has is its code and not an empty box."""
    if not text.isascii() and (lacking := set(map(ord, text)) - _drawable(_fonts())):
        _warn_of_fonts()
        text = " ".join(text.translate({code: f" U+{code:04X} " for code in lacking}).split())
    return text if len(text) <= most else text[: most - 1] + "\u2026"


@cache
def _fonts() -> tuple[str, ...]:
    installed = font_manager.get_font_names()
    return ("DejaVu Sans", *(name for name in _OTHER_FONTS if name in installed))


@cache
def _drawable(fonts: tuple[str, ...]) -> set[int]:
    return {code for name in fonts for code in font_manager.get_font(font_manager.findfont(name)).get_charmap()}


@cache
def _warn_of_fonts() -> None:
    logging.getLogger("lcasim").warning(
        "No font here has all the characters of your names, so plots show some as codes. Install Noto Sans CJK, "
        "and delete the font list in %s.",
        matplotlib.get_cachedir(),
    )
