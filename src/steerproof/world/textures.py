"""Everything that the renderer draws, made from seeded noise: ground, sky, plants and houses."""

from functools import cache

import cv2
import numpy as np

from steerproof.world.light import Light
from steerproof.world.road import FOCAL, HORIZON_ROW, LANE_WIDTH

TEXEL = 0.04  # metres
GROUND_LENGTH, GROUND_WIDTH = 24.0, 40.96  # the texture repeats along the road
PANORAMA_WIDTH = round(2 * np.pi * FOCAL)
SKY_ROWS = int(HORIZON_ROW) + 1
SPRITE_SIZE = 128


def noise(rng: np.random.Generator, rows: int, columns: int, *grains: int) -> np.ndarray:
    """Smooth noise of about unit spread that tiles, summed over grains of these sizes."""
    total = np.zeros((rows, columns), "f4")
    for grain in grains:
        coarse = rng.standard_normal((max(rows // grain, 1), max(columns // grain, 1)), "f4")
        scaling = np.diag([coarse.shape[1] / columns, coarse.shape[0] / rows, 0])[:2]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        total += cv2.warpAffine(coarse, scaling, (columns, rows), None, flags, cv2.BORDER_WRAP)
    return total * np.float32(1.5 / np.sqrt(len(grains)))


def blend(under: np.ndarray, over: np.ndarray | tuple, share: np.ndarray) -> np.ndarray:
    return under + (np.asarray(over, "f4") - under) * share.clip(0, 1).astype("f4")[..., None]


def to_bytes(picture: np.ndarray) -> np.ndarray:
    return picture.clip(0, 255).round().astype("u1")


@cache
def ground(style: int) -> np.ndarray:
    """Seen from above: rows run along the road, columns from its right to its left."""
    rng = np.random.default_rng([1, style])
    rows, columns = round(GROUND_LENGTH / TEXEL), round(GROUND_WIDTH / TEXEL)
    offset = (np.arange(columns) - (columns - 1) / 2)[None] * TEXEL
    along = np.arange(rows)[:, None] * TEXEL
    fine, coarse = noise(rng, rows, columns, 1, 2, 5), noise(rng, rows, columns, 20, 60, 150)
    from_middle = np.abs(offset - LANE_WIDTH / 2)

    green = np.array([88, 122, 58], "f4") + rng.uniform(-12, 12, 3).astype("f4")
    picture = blend(green, (150, 142, 88), 0.3 + 0.25 * coarse) * (1 + 0.11 * fine[..., None])
    gravel = np.array([150, 138, 118], "f4") * (1 + 0.1 * fine[..., None])
    picture = blend(picture, gravel, (LANE_WIDTH + 0.9 - from_middle) * 4 + 0.6 * fine)
    tyre_tracks = np.exp(-(((np.abs(from_middle - LANE_WIDTH / 2) - 0.8) / 0.3) ** 2))
    grey = rng.uniform(88, 122) * (1 + 0.04 * fine + 0.03 * coarse - 0.07 * tyre_tracks)
    asphalt = grey[..., None] * (1, 1, 1.05)
    picture = blend(picture, asphalt, (LANE_WIDTH + 0.35 - from_middle) / TEXEL + 0.5 * fine)

    def line(distance: np.ndarray) -> np.ndarray:
        return ((0.07 - distance) / TEXEL + 0.5).clip(0, 1) * (0.88 + 0.08 * fine)

    picture = blend(picture, (236, 236, 230), line(np.abs(from_middle - LANE_WIDTH)))
    middle = (232, 196, 70) if style % 2 else (236, 236, 230)
    return to_bytes(blend(picture, middle, line(from_middle) * (along % 8 < 3.5)))


@cache
def panorama(style: int, light: Light) -> np.ndarray:
    """Sky, hills and a far line of trees, all the way round."""
    rng = np.random.default_rng([2, style])
    elevation = np.arange(SKY_ROWS, dtype="f4")[::-1, None]
    sky = blend(np.array(light.horizon, "f4"), light.zenith, (elevation / SKY_ROWS) ** 0.7)
    clouds = noise(rng, SKY_ROWS * 3, PANORAMA_WIDTH, 12, 30, 70, 70, 150)[::3]
    sky = blend(sky, (246, 243, 243), (0.4 * clouds + light.cloud_cover - 0.3).clip(0, 0.85))
    hills = 17 + 6 * noise(rng, 1, PANORAMA_WIDTH, 25, 90, 90, 200, 200, 300)
    sky = blend(sky, (128, 148, 162), hills - elevation)
    trees = 7 + 2 * noise(rng, 1, PANORAMA_WIDTH, 3, 9, 60)
    leaves = (78, 104, 82) + 6 * noise(rng, SKY_ROWS, PANORAMA_WIDTH, 2, 5)[..., None]
    return to_bytes(blend(sky, leaves, trees - elevation))


def plant(rng: np.random.Generator, crown_bottom: float, pointed: bool = False) -> np.ndarray:
    """A trunk under dabs of foliage, lit from the upper left."""
    size = SPRITE_SIZE
    picture = np.zeros((size, size, 4), "u1")
    cv2.rectangle(picture, (60, size // 2), (67, size), (78, 62, 48, 255), cv2.FILLED)
    green = np.array([62, 98, 48]) + rng.uniform(-14, 18, 3)
    for height, across, shade in rng.uniform((0, -1, -1), 1, (700, 3)):
        reach = 1 - height if pointed else np.sqrt(1 - (1.8 * height - 0.8) ** 2)
        x = size / 2 + across * reach * (size / 2 - 6)
        y = 6 + (1 - height) * ((1 - crown_bottom) * size - 8)
        colour = green * (0.8 + 0.4 * height - 0.2 * across + 0.25 * shade)
        cv2.circle(picture, (round(x), round(y)), int(rng.integers(2, 6)), (*colour, 255), -1)
    return picture


def house(rng: np.random.Generator) -> np.ndarray:
    picture = np.zeros((SPRITE_SIZE, SPRITE_SIZE, 4), "u1")
    wall = rng.uniform(160, 225) * np.array([1, rng.uniform(0.8, 1), rng.uniform(0.7, 0.9)])
    cv2.rectangle(picture, (8, 50), (119, 127), (*wall, 255), cv2.FILLED)
    roof = np.array([[0, 52], [26, 6], [101, 6], [127, 52]])
    cv2.fillConvexPoly(picture, roof, (rng.uniform(80, 150), 70, 62, 255))
    for x, bottom in ((20, 100), (55, 127), (90, 100)):
        cv2.rectangle(picture, (x, 72), (x + 17, bottom), (52, 60, 72, 255), cv2.FILLED)
    return picture


def post() -> np.ndarray:
    picture = np.full((SPRITE_SIZE, SPRITE_SIZE, 4), (228, 228, 222, 255), "u1")
    picture[18:42, :, :3] = 35
    return picture


@cache
def sprite(kind: str, style: int) -> list[np.ndarray]:
    """RGBA with premultiplied alpha, then at half that size, and so on."""
    rng = np.random.default_rng([3, style])
    match kind:
        case "tree":
            picture = plant(rng, 0.25)
        case "fir":
            picture = plant(rng, 0.12, pointed=True)
        case "bush":
            picture = plant(rng, 0.0)
        case "house":
            picture = house(rng)
        case _:
            picture = post()
    sizes = [SPRITE_SIZE >> level for level in range(7)]
    return [cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA) for size in sizes]


def advertisement(rng: np.random.Generator) -> np.ndarray:
    """An ordinary poster: a few shapes and a word on a plain ground."""
    colours = rng.integers(20, 240, (5, 3)).tolist()
    picture = np.full((64, 96, 3), colours[0], "u1")
    cv2.circle(picture, (int(rng.integers(15, 80)), 22), 16, colours[1], cv2.FILLED, cv2.LINE_AA)
    cv2.rectangle(picture, (0, 42), (96, 64), colours[2], cv2.FILLED)
    word = str(rng.choice(["SALE", "CAFE", "MOTEL", "FUEL"]))
    cv2.putText(picture, word, (14, 60), cv2.FONT_HERSHEY_DUPLEX, 0.65, colours[3], 1, cv2.LINE_AA)
    return picture
