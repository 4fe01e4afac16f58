"""What the figures share: type, a figure that saves fit to print, and names that stay text."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from icer_core.reports.clusters import cluster_title

POINTS = 72  # in an inch
SIZE, SMALL = 8, 7
INK, MUTED = "#1b2230", "#566070"
Names = Sequence[str | None] | None

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# matplotlib's own font has no Chinese, Japanese or Korean. Each system has one of these that does.
_WIDE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
)
# No text is bold, since each further font costs a PDF a tenth of a second.
_STYLE: dict[Any, Any] = {
    "font.size": SIZE,
    "axes.titlesize": SIZE,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "text.hinting": "no_hinting",  # which would change the widths with the resolution
    "text.usetex": False,
    "text.parse_math": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "ICER",  # the same IDs in each file, in place of random ones
    "image.composite_image": False,  # which would blur the cells of a PDF
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
}


class PrintFigure(Figure):
    """It saves at 300 dpi and with real text, and shows in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with printed(), _ignoring_glyphs():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=130)
        return file.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Its size is in points."""
    figure = PrintFigure((width / POINTS, height / POINTS))
    FigureCanvasAgg(figure)
    return figure


def printed() -> AbstractContextManager[None]:
    installed = [name for name in _WIDE_FONTS if name in fontManager.get_font_names()]
    return mpl.rc_context(_STYLE | {"font.family": [*mpl.rcParams["font.family"], *installed]})


def plain(name: object, most: int = 32) -> str:
    """A user's name, shortened in the middle, with nothing that matplotlib or XML would act on."""
    text = _UNPRINTABLE.sub("\ufffd", str(name))
    text = text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"
    return text.replace("$", r"\$")


def cluster_label(cluster: int, names: Names) -> str:
    return plain(cluster_title(cluster, names))


def width_of(texts: Sequence[str], size: float = SIZE) -> float:
    """Of the widest, in points."""
    font = FontProperties(size=size)
    with _ignoring_glyphs():
        sizes = [text_to_path.get_text_width_height_descent(x, font, False) for x in texts]
    return max((width for width, _, _ in sizes), default=0.0)


@contextmanager
def _ignoring_glyphs() -> Iterator[None]:
    """A character that no font has is a box in a PNG or a PDF, and is kept in an SVG."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
