"""One look for all figures."""

from typing import Any

import cv2
import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

PAGE_WIDTH = 7.2  # inches: two columns of a paper
DPI = 200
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
            "savefig.dpi": DPI,
            "text.parse_math": False,  # a $ in a user's name is text
        }
    )
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def show_frame(axes: Any, frame: np.ndarray) -> None:
    """In the frame's own coordinates, but shrunk to its column first: matplotlib is slow at it."""
    height, width = frame.shape[:2]
    scale = min(1, PAGE_WIDTH * DPI / axes.get_gridspec().ncols / width)
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    axes.imshow(small, extent=(-0.5, width - 0.5, height - 0.5, -0.5), interpolation="bilinear")
