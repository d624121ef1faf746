"""One look for all figures."""

from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure

PAGE_WIDTH = 7.2  # inches: two columns of a paper
COLOURS = sns.color_palette("colorblind")
CLEAN, ATTACKED, PROVED, NEUTRAL = COLOURS[0], COLOURS[3], COLOURS[2], COLOURS[7]


def panels(
    rows: int, columns: int, height: float, width: float = PAGE_WIDTH, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, which are always a 2-D array."""
    sns.set_theme(context="paper", style="ticks", palette=COLOURS, font_scale=0.85)
    mpl.rcParams.update(
        {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "pdf.fonttype": 42,
            "savefig.dpi": 200,
            "text.parse_math": False,  # a $ in a user's name is text
        }
    )
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)
