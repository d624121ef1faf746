"""The dissertation's search (chapter 4): feature by feature, at one layer.

A round takes the next feature of the current image and screens its whole ladder forward from the
layer. The few points that matter are mapped back to 8-bit images, and the next round starts from
the one nearest to another class. A multi-path search keeps several images and branches on features.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steerproof.errors import InputError
from steerproof.network import backend
from steerproof.network.description import Affine, Network, chain
from steerproof.network.forward import values
from steerproof.verify import proofs, regions
from steerproof.verify.evaluator import Evaluator, rivals
from steerproof.verify.options import Search
from steerproof.verify.preimage import Mapper, Query, linear_preimages, secants
from steerproof.verify.question import Question, changed_image, to_8_bits
from steerproof.verify.regions import Region
from steerproof.verify.tracing import Wiring

SPAN = 0.5  # of a hidden value's distance from its layer's mean
FREE_PER_DIM = 2  # input values that may change, for each of the feature's dims
ATTEMPTS = 3  # points of one region that are mapped back
REACHABLE = 0.05  # spans by which a linear cone may miss a point that is still worth a try


@dataclass(frozen=True, eq=False)
class Path:
    image: np.ndarray
    logits: np.ndarray
    margin: float
    unused: np.ndarray  # the dims of the starting layer that no feature has had


class LayerSearch:
    """Built once for a batch. Regions are chosen at layer `start` and carried on to `layer`."""

    def __init__(self, evaluator: Evaluator, settings: Search, start: int, layer: int) -> None:
        network = self.network = evaluator.network
        check_layer(network, layer)
        self.settings, self.start, self.layer = settings, start, layer
        self.value = network.layers[layer]
        self.wiring = Wiring(network.between(0, self.value))
        self.tail = evaluator
        if layer:
            self.tail = Evaluator(tail(network, self.value), settings.one_at_a_time)
        front = backend.on_device(self.wiring.network)
        self._values = backend.compiled(lambda x: values(front, x))

    def values(self, image: np.ndarray) -> list[np.ndarray]:
        return [np.asarray(value)[0] for value in self._values(image[None])]

    def search(self, question: Question, map_back: Mapper) -> None:
        size = np.prod(self.network.shapes[self.network.layers[self.start]])
        margin = float(question.margins(question.logits))
        paths = [Path(question.image, question.logits, margin, np.ones(size, bool))]
        for _ in range(question.settings.dims or 0):
            paths = [path for path in paths if path.unused.any()]
            if not paths or question.out_of_time():
                break
            question.tally["rounds"] += 1
            heirs = {}
            for path in paths:
                for heir in self.branches(question, path, map_back):
                    if question.answered():
                        return
                    heirs[heir.image.tobytes()] = heir  # of equal images, the one furthest on
            paths = sorted(heirs.values(), key=lambda path: path.margin)[: self.settings.paths]
        proofs.claim_regions(question, self.layer)

    def branches(self, question: Question, path: Path, map_back: Mapper) -> Iterator[Path]:
        """For each of the next features: the best image that is not yet a counterexample."""
        clean, unused = self.values(path.image), path.unused
        for _ in range(self.settings.paths):
            activation = clean[self.network.layers[self.start]]
            dims = regions.feature(activation, self.settings.feature_dims, unused)
            if not len(dims):
                return
            unused = unused.copy()
            unused[dims] = False
            best = Path(path.image, path.logits, path.margin, unused)
            region = self.region(clean, dims)
            for image, logits in self.images(question, path, clean, region, map_back):
                margin = float(question.margins(logits))
                if margin < 0:
                    question.record(image)
                elif margin < best.margin and question.allows(image):
                    best = Path(image, logits, margin, unused)
                if question.answered():
                    break
            yield best

    def region(self, clean: list[np.ndarray], dims: np.ndarray) -> Region:
        """The feature's region, carried through equations 4.6 and 4.7 to the layer searched."""
        layers = self.network.layers
        region = self.first_region(clean, self.start, dims)
        for layer in range(self.start + 1, self.layer + 1):
            before, after = layers[layer - 1], layers[layer]
            reached = regions.reach(self.network.between(before, after), region, clean[before])
            varies = reached.high > reached.low
            candidates = varies if varies.any() else ~varies
            dims = regions.feature(clean[after], self.settings.feature_dims, candidates)
            region = regions.covering(self.first_region(clean, layer, dims), reached)
            region = regions.refined(region, self.settings.epsilon)
        return region

    def first_region(self, clean: list[np.ndarray], layer: int, dims: np.ndarray) -> Region:
        activation, spans = clean[self.network.layers[layer]], self.settings.spans
        radius = SPAN * regions.salience(activation)[dims] if layer else 1.0
        span, limits = (
            self.settings.span or radius / spans,
            regions.layer_limits(self.network, layer),
        )
        return regions.region_around(activation, dims, span, spans, limits)

    def screen(
        self, question: Question, activation: np.ndarray, region: Region
    ) -> tuple[np.ndarray, np.ndarray]:
        """The region's ladder, and the logits when the layer takes each of its points."""
        points = region.ladder(self.settings.points, question.random)
        points = points if self.layer else to_8_bits(points)
        if not len(points):
            return points, np.empty((0, self.tail.classes))
        survey, bases = self.tail.survey(activation[None]), np.zeros(len(points), int)
        return points, self.tail.changed(survey, bases, region.dims, points)

    def images(
        self,
        question: Question,
        path: Path,
        clean: list[np.ndarray],
        region: Region,
        map_back: Mapper,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The 8-bit images of those points that lower the margin, each with its logits."""
        points, logits = self.screen(question, clean[-1], region)
        margins = question.margins(logits)
        question.tally["regions"] += 1
        if (margins < 0).any():
            question.tally["regions_adversarial"] += 1
        elif self.settings.prove:
            proofs.prove_region(question, self.tail.network, region.box(clean[-1]), self.layer)
        if self.layer == 0:
            changes = (points != region.centre).sum(axis=1)
            for i in np.lexsort((margins, np.where(margins < 0, changes, np.inf))):
                if margins[i] < path.margin:
                    yield changed_image(path.image, region.dims, points[i]), logits[i]
            return
        question.tally["points"] += len(points)
        matters = margins < path.margin
        if not matters.any():
            return
        free, queries = self.queries(question, path, clean, region, points[matters])
        for answer in map_back(queries):
            question.tally["unreached" if answer.status == "unreached" else "queries"] += 1
            question.tally["timeouts"] += answer.status == "timeout"
            question.tally["phases_fixed"] += answer.phases_fixed
            if answer.free is not None:
                image = changed_image(path.image, free, to_8_bits(answer.free))
                yield image, question.evaluator.logits(image[None])[0]

    def queries(
        self,
        question: Question,
        path: Path,
        clean: list[np.ndarray],
        region: Region,
        points: np.ndarray,
    ) -> tuple[np.ndarray, list[Query]]:
        """The input values that may change, and what to ask of them.

        The method accepts any preimage, so we free the values that lower the margin most, and
        prefer the points that leave them nearest to their most harmful extremes.
        """
        rival = rivals(path.logits, question.label)[:1]
        slope = question.evaluator.slopes(path.image[None], question.label, rival)[1][0]
        field = self.wiring.field(region.dims)
        harmful = (slope < 0).astype("f8")
        gains = (slope * (path.image.ravel() - harmful))[field]
        free = field[np.argsort(-gains, kind="stable")[: FREE_PER_DIM * len(region.dims)]]
        cone, start = self.wiring.cone(clean, free, region.dims), harmful[free]
        sums, slopes = secants(cone, start)
        low, high = cone.wanted_sums(points)
        possible = np.isfinite(high).all(axis=1)
        if not possible.any():
            return free, []
        starts, misses = linear_preimages(slopes, start, sums, low[possible], high[possible], 6)
        excess = np.maximum(misses - REACHABLE * region.span.mean(), 0)
        chosen = np.lexsort((starts @ slope[free], excess))[:ATTEMPTS]
        limits = self.settings.rlimit, self.settings.z3_parallel
        return free, [Query(cone, points[possible][i], starts[i], slopes, *limits) for i in chosen]


def tail(network: Network, value: int) -> Network:
    """From that value on. After the output layer there is only the identity."""
    if value < len(network.nodes):
        return network.between(value)
    return chain(network.shapes[-1], [Affine(np.float32(1), np.float32(0))])


def check_layer(network: Network, layer: int) -> None:
    last = len(network.layers) - 1
    if layer > last:
        raise InputError(
            "layer", f"there is no layer {layer}: the model has 0 (its input) to {last}"
        )
    value = network.layers[layer]
    if not network.is_cut(value):
        cause = "a connection skips over it, so the output does not follow from it alone"
        raise InputError(f"layer {layer} ('{network.nodes[value - 1].name}')", cause)
