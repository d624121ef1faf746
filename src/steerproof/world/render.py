"""One frame of the road from any pose: sky, ground, then all that stands, from far to near."""

from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from steerproof.world import textures
from steerproof.world.light import LIGHTS
from steerproof.world.road import (
    BOARD_HEIGHT,
    CAMERA_HEIGHT,
    CENTRE_COLUMN,
    FOCAL,
    FRAME_HEIGHT,
    FRAME_WIDTH,
    HORIZON_ROW,
    LANE_WIDTH,
    NEAREST,
    Pose,
    Road,
    project,
)
from steerproof.world.textures import GROUND_LENGTH, GROUND_WIDTH, SKY_ROWS, SPRITE_SIZE, TEXEL

STYLES = 4  # of each texture
CLUTTER_PERIOD, FARTHEST = 240.0, 120.0
SUPERSAMPLING = 4  # of the board, in each direction
# For each kind: how many a period, its least distance from the road's edge, its width and height.
CLUTTER = {
    "tree": (22, 5.0, 5.0, 6.5),
    "fir": (12, 4.5, 3.5, 7.5),
    "bush": (18, 2.5, 2.0, 1.2),
    "house": (3, 9.0, 8.0, 5.0),
}

# Where each pixel below the horizon meets the ground.
ROWS, COLUMNS = np.mgrid[SKY_ROWS:FRAME_HEIGHT, :FRAME_WIDTH].astype("f4")
AHEAD = FOCAL * CAMERA_HEIGHT / (ROWS - HORIZON_ROW)
LEFT = (CENTRE_COLUMN - COLUMNS) * AHEAD / FOCAL
BANDS = (0, 5, 9, 14, 21, 31, 46, 70, len(ROWS))  # rows that share one level of detail


class Clutter(NamedTuple):
    sprites: list[list[np.ndarray]]
    along: np.ndarray
    offset: np.ndarray
    width: np.ndarray
    height: np.ndarray


def render(
    road: Road, pose: Pose, light: str = "sun", board: np.ndarray | None = None
) -> np.ndarray:
    """8-bit RGB, as a flawless camera sees it. `board` is the picture shown, if one stands."""
    frame = np.empty((FRAME_HEIGHT, FRAME_WIDTH, 3), "u1")
    draw_sky(frame, road, pose, light)
    draw_ground(frame, road, pose)
    board_ahead = float(road.to_camera(pose, road.board_along, road.board_offset)[0])
    board_ahead = min(max(board_ahead, NEAREST), FARTHEST)
    draw_clutter(frame, road, pose, board_ahead, FARTHEST)
    if board is not None:
        draw_board(frame, road, pose, board)
    draw_clutter(frame, road, pose, NEAREST, board_ahead)
    return cv2.transform(frame, np.diag(LIGHTS[light].gain))


def draw_sky(frame: np.ndarray, road: Road, pose: Pose, light: str) -> None:
    bearing = pose.heading + road.curvature * pose.along + road.seed
    shift = np.array([[1, 0, -bearing * FOCAL % textures.PANORAMA_WIDTH], [0, 1, 0]])
    panorama = textures.panorama(road.seed % STYLES, LIGHTS[light])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (FRAME_WIDTH, SKY_ROWS)
    frame[:SKY_ROWS] = cv2.warpAffine(panorama, shift, size, None, flags, cv2.BORDER_WRAP)


@cache
def ground_levels(style: int) -> list[np.ndarray]:
    """For each band, the ground averaged over about what one of its pixels covers."""
    levels = []
    for first, last in pairwise(BANDS):
        ahead = float(AHEAD[(first + last) // 2, 0])
        across, deep = ahead / FOCAL, ahead**2 / (FOCAL * CAMERA_HEIGHT)
        columns = round(GROUND_WIDTH / max(TEXEL, 1.5 * across))
        rows = max(1, round(GROUND_LENGTH / max(TEXEL, deep)))
        level = cv2.resize(textures.ground(style), (columns, rows), interpolation=cv2.INTER_AREA)
        levels.append(np.concatenate([level, level[:1]]))  # so that it wraps smoothly
    return levels


def draw_ground(frame: np.ndarray, road: Road, pose: Pose) -> None:
    along, offset = road.from_camera(pose, AHEAD, LEFT)
    down = along / GROUND_LENGTH
    down -= np.floor(down)
    across = (offset / GROUND_WIDTH + 0.5).clip(0.02, 0.98)
    levels = ground_levels(road.seed // STYLES % STYLES)
    for (first, last), level in zip(pairwise(BANDS), levels, strict=True):
        x, y = across[first:last] * level.shape[1] - 0.5, down[first:last] * (len(level) - 1)
        frame[SKY_ROWS + first : SKY_ROWS + last] = cv2.remap(level, x, y, cv2.INTER_LINEAR)


@lru_cache(maxsize=256)
def clutter(road: Road) -> Clutter:
    rng = np.random.default_rng([4, road.seed])
    sprites, places = [], []
    edges = {1: 1.5 * LANE_WIDTH, -1: -0.5 * LANE_WIDTH}
    for kind, (count, clearance, width, height) in CLUTTER.items():
        for _ in range(count):
            side, size = int(rng.choice([1, -1])), rng.uniform(0.7, 1.25)
            offset = edges[side] + side * (clearance + rng.exponential(5))
            sprites.append(textures.sprite(kind, int(rng.integers(STYLES))))
            places.append((rng.uniform(0, CLUTTER_PERIOD), offset, width * size, height * size))
    for along in np.arange(rng.uniform(0, 30), CLUTTER_PERIOD, 30):
        for side, edge in edges.items():
            sprites.append(textures.sprite("post", 0))
            places.append((along, edge + side * 0.9, 0.12, 1.0))
    along, offset, width, _ = np.transpose(places)
    before_board = (road.board_along + 2 - along) % CLUTTER_PERIOD < 60
    hides_board = before_board & (np.abs(offset - road.board_offset) - width / 2 < 3)
    kept = np.flatnonzero(~hides_board)
    return Clutter([sprites[i] for i in kept], *np.transpose(places)[:, kept])


def draw_clutter(frame: np.ndarray, road: Road, pose: Pose, near: float, far: float) -> None:
    things = clutter(road)
    distance = (things.along - pose.along + CLUTTER_PERIOD / 2) % CLUTTER_PERIOD
    ahead, left = road.to_camera(pose, pose.along + distance - CLUTTER_PERIOD / 2, things.offset)
    visible = (np.abs(left) - things.width / 2) * FOCAL < ahead * FRAME_WIDTH / 2
    shown = np.flatnonzero(visible & (ahead >= near) & (ahead < far))
    shown = shown[np.argsort(-ahead[shown])]
    ahead, left, width = ahead[shown], left[shown], things.width[shown]
    top_left = project(ahead, left + width / 2, things.height[shown])
    boxes = np.transpose([*top_left, *project(ahead, left - width / 2, 0.0)]).tolist()
    for index, box in zip(shown, boxes, strict=True):
        draw_sprite(frame, things.sprites[index], *box)


def draw_sprite(
    frame: np.ndarray, levels: list[np.ndarray], x0: float, y0: float, x1: float, y1: float
) -> None:
    rows, columns = covered(x0, y0, x1, y1)
    region = frame[rows, columns]
    if region.size:
        level = (SPRITE_SIZE // int(min(x1 - x0, y1 - y0) + 1)).bit_length() - 1
        picture = levels[min(max(level, 0), len(levels) - 1)]
        wide, tall = (x1 - x0) / len(picture), (y1 - y0) / len(picture)
        placing = [[wide, 0, x0 + wide / 2 - columns.start], [0, tall, y0 + tall / 2 - rows.start]]
        overlay(region, cv2.warpAffine(picture, np.array(placing), region.shape[1::-1]))


def draw_board(frame: np.ndarray, road: Road, pose: Pose, board: np.ndarray) -> None:
    corners = road.board_corners(pose)
    if corners is None:
        return
    width, height = corners[2] - corners[0]
    leg = [np.full((1, 1, 4), (70, 66, 62, 255), "u1")]
    for share in (0.15, 0.85):
        x, y = corners[3] + share * (corners[2] - corners[3])
        foot = y + height * road.board_bottom / BOARD_HEIGHT
        draw_sprite(frame, leg, x - 0.02 * width, y - 0.1 * height, x + 0.02 * width, foot)
    rows, columns = covered(*corners.min(axis=0), *corners.max(axis=0))
    region = frame[rows, columns]
    if not region.size:
        return
    finest = max(1, round(SUPERSAMPLING * width)), max(1, round(SUPERSAMPLING * height))
    if board.shape[1] > finest[0]:
        board = cv2.resize(board, finest, interpolation=cv2.INTER_AREA)
    outline = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * board.shape[1::-1] - 0.5
    target = (corners - (columns.start, rows.start) + 0.5) * SUPERSAMPLING - 0.5
    placing = cv2.getPerspectiveTransform(outline.astype("f4"), target.astype("f4"))
    size = (region.shape[1] * SUPERSAMPLING, region.shape[0] * SUPERSAMPLING)
    opaque = cv2.cvtColor(board, cv2.COLOR_RGB2RGBA)
    fine = cv2.warpPerspective(opaque, placing, size, flags=cv2.INTER_NEAREST)
    overlay(region, cv2.resize(fine, region.shape[1::-1], interpolation=cv2.INTER_AREA))


def covered(x0: float, y0: float, x1: float, y1: float) -> tuple[slice, slice]:
    """The rows and columns that a box touches."""
    rows = slice(max(int(y0), 0), max(int(y1) + 2, 0))
    return rows, slice(max(int(x0), 0), max(int(x1) + 2, 0))


def overlay(region: np.ndarray, premultiplied: np.ndarray) -> None:
    clear = cv2.cvtColor(255 - cv2.extractChannel(premultiplied, 3), cv2.COLOR_GRAY2RGB)
    behind = cv2.multiply(region, clear, scale=1 / 255)
    region[:] = cv2.add(behind, cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2RGB))
