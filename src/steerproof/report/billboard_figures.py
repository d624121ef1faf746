"""DeepBillboard's Table 2 as pictures, and its Figure 3."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from steerproof.billboard.metrics import SIGN
from steerproof.images import read_image
from steerproof.report.boards import (
    Board,
    data_note,
    method_note,
    published_m0,
    read_board,
    read_scenes,
    training_note,
)
from steerproof.report.output import save_figure
from steerproof.report.style import ATTACKED, CLEAN, COLOURS, PAGE_WIDTH, panels, show_frame
from steerproof.scenes.projection import attacked_frame
from steerproof.scenes.scene import Scene


def draw_arrow(axes: Axes, shape: tuple[int, ...], degrees: float, colour: tuple) -> None:
    """From the bottom of the frame, leaning by the steering angle."""
    foot, angle = np.array([shape[1] / 2, shape[0] * 0.96]), np.radians(degrees)
    tip = foot - 0.45 * shape[0] * np.array([np.sin(angle), np.cos(angle)])
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
    outline = [withStroke(linewidth=2.4, foreground="white")]
    axes.annotate(
        "",
        tuple(tip),
        tuple(foot),
        arrowprops=style | {"path_effects": outline},
        annotation_clip=False,
    )


def draw_median_frame(axes: Axes, scene: Scene, board: Board) -> None:
    index = int(np.argsort(board.frames["error_deg"].to_numpy())[len(scene) // 2])
    frame = attacked_frame(scene, index, read_image(board.folder / "billboard.png"))
    show_frame(axes, frame)
    draw_arrow(axes, frame.shape, board.frames["clean_deg"][index], CLEAN)
    draw_arrow(axes, frame.shape, board.frames["attacked_deg"][index], ATTACKED)
    axes.set(xticks=[], yticks=[], frame_on=False)


def picture_grid(
    scenes: list[Path],
    boards: list[Path],
    published: Path,
    out: Path,
    *,
    origins: dict[str, str],
    architectures: dict[str, str | None],
) -> None:
    loaded, results = read_scenes(scenes), list(map(read_board, boards))
    paper, models = published_m0(published, architectures), list(architectures)
    aspects = [scene.frames[0].shape[0] / scene.frames[0].shape[1] for scene in loaded]
    width = min(PAGE_WIDTH, 1 + 3 * len(models))
    height = (width - 0.4) / len(models) * sum(aspects) + 0.2 * len(loaded) + 0.2
    figure, grid = panels(len(loaded), len(models), height, width, height_ratios=aspects)
    for scene, row in zip(loaded, grid, strict=True):
        row[0].set_ylabel(scene.name.replace("_", "\n", 1), fontsize=7)
        for model, axes in zip(models, row, strict=True):
            own = [board for board in results if (board.scene, board.model) == (scene.name, model)]
            board = max(own, key=lambda board: board.summary["m0_deg"])
            draw_median_frame(axes, scene, board)
            label = "{m0_deg:.1f}° {direction}; plain {control_m0_deg:.1f}°".format_map(
                board.summary
            )
            if (scene.name, model) in paper:
                label += f"; paper {paper[scene.name, model]:.1f}°"
            axes.set_xlabel(label, fontsize=6.3, labelpad=2)
    for model, axes in zip(models, grid[0], strict=True):
        axes.set_title(model)
    caption = (
        f"Table 2, in pictures: the boards of {method_note(results[0])}, each in its stronger "
        "direction, on the frame with the median error. Blue arrow: the steering on the recorded "
        "frame; orange: with the board. Beneath: M0, that of the best plain colour and, for its "
        f"own scenes, the paper's, from other weights. {data_note(loaded, origins)} "
        + training_note(results)
    )
    save_figure(figure, out, caption)


def timelines(scenes: list[Path], boards: list[Path], out: Path, origins: dict[str, str]) -> None:
    loaded, results = read_scenes(scenes), list(map(read_board, boards))
    models = list(dict.fromkeys(board.model for board in results))
    colours = {model: COLOURS[i % len(COLOURS)] for i, model in enumerate(models)}
    columns = min(3, len(loaded))
    rows = -(-len(loaded) // columns)
    figure, grid = panels(rows, columns, 0.6 + 1.9 * rows)
    for scene, axes in zip(loaded, grid.flat, strict=False):
        axes.axhline(0, color="0.6", linewidth=0.6)
        for board in (board for board in results if board.scene == scene.name):
            direction = board.summary["direction"]
            style = {
                "color": colours[board.model],
                "linestyle": "-" if direction == "left" else "--",
            }
            axes.plot(SIGN[direction] * board.frames["error_deg"], linewidth=1, **style)
        axes.set_title(scene.name)
    for axes in grid.flat[len(loaded) :]:
        axes.set_axis_off()
    figure.supxlabel("frame", fontsize=8)
    figure.supylabel("change in steering (°, positive left)", fontsize=8)
    keys = [Line2D([], [], color=colour) for colour in colours.values()]
    keys += [Line2D([], [], color="0.3", linestyle=line) for line in ("-", "--")]
    labels = [*models, "board for left", "board for right"]
    figure.legend(keys, labels, loc="outside upper center", ncols=min(6, len(keys)))
    caption = (
        "Figure 3. The steering error along each drive, for the boards of "
        f"{method_note(results[0])}. {data_note(loaded, origins)} {training_note(results)}"
    )
    save_figure(figure, out, caption)
