"""One entry to both searches."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steerproof.billboard import deepbillboard, fast
from steerproof.billboard.canvas import Canvas, Fixed
from steerproof.billboard.metrics import SIGN
from steerproof.billboard.objective import Objective
from steerproof.billboard.settings import Attack, Direction
from steerproof.models.model import Model
from steerproof.progress import progress
from steerproof.scenes.scene import Scene


@dataclass(frozen=True)
class Generated:
    board: np.ndarray  # 8-bit RGB
    seconds: float  # from loaded frames and model to this board, tracing included
    work: int  # see `Objective`
    objective: Objective


def generate(
    scenes: Sequence[Scene],
    model: Model,
    direction: Direction,
    settings: Attack | None = None,
    *,
    palette: np.ndarray | None = None,
    fixed: Fixed | None = None,
    start: np.ndarray | None = None,
) -> Generated:
    """One board for all the scenes. Its strength is for `evaluation.evaluate` to say.

    It uses only the colours of `palette`, keeps what is `fixed`, and refines the picture `start`.
    """
    began, settings = time.perf_counter(), settings or Attack()
    canvas, sign, seed = Canvas(settings.size, palette, fixed), SIGN[direction], settings.seed
    first = None if start is None else canvas.board(start)
    if settings.method == "fast":
        objective = Objective(
            scenes,
            model,
            canvas.size,
            most_frames=fast.MOST_FRAMES,
            robust=settings.robust,
            seed=seed,
        )
        effort = settings.fast.effort
        board = fast.search(objective, canvas, sign, effort=effort, seed=seed, start=first)
    else:
        objective, own = Objective(scenes, model, canvas.size), settings.deepbillboard
        steps = deepbillboard.search(objective, canvas, sign, own, seed=seed, start=first)
        frames = len(objective.views)
        total = 1 + own.iterations * -(-frames // deepbillboard.batch_frames(own, frames))
        [(_, board)] = deque(progress(steps, "Algorithm 1", total), maxlen=1)
    return Generated(canvas.picture(board), time.perf_counter() - began, objective.work, objective)
