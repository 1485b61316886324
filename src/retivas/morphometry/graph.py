"""The skeleton as a graph: spurs pruned at one scale, and each junction made one node."""

import cmath
import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from retivas.arrays import Array, Mask
from retivas.morphometry.skeleton import Skeleton

_STRAIGHT = math.cos(math.radians(40))
"""How far a vessel may turn on each side of a crossing."""
_FORKED = math.cos(math.radians(125))


@dataclass(slots=True, eq=False)
class Node:
    pixel: int
    point: complex
    radius: float
    """Of the largest disc that fits in the mask there."""
    arms: list[Edge]


@dataclass(slots=True, eq=False)
class Edge:
    """A chain of skeleton points. A ring is an edge from a node to itself."""

    name: int
    start: Node
    end: Node
    chain: Array

    @property
    def span(self) -> float:
        return max(abs(self.start.point - self.end.point), len(self.chain) - 1)

    def leaving(self, node: Node) -> tuple[Array, Node]:
        """The chain from one of its nodes, and the other node."""
        return (self.chain, self.end) if self.start is node else (self.chain[::-1], self.start)


class Graph:
    def __init__(self, skeleton: Skeleton, scale: float, is_kept: Callable[[Array], Mask]) -> None:
        """A piece on points that `is_kept` accepts is a vessel, however short it is."""
        self.skeleton, self.scale = skeleton, scale
        self.edges: dict[int, Edge] = {}
        self._names = count()
        tips = np.column_stack([skeleton.bounds[:-1], skeleton.bounds[1:] - 1]).ravel()
        pixels, points, radii = (
            values[tips].tolist() for values in (skeleton.pixels, skeleton.points, skeleton.radii)
        )
        places = dict(zip(pixels, zip(points, radii, strict=True), strict=True))
        nodes = {pixel: Node(pixel, point, radius, []) for pixel, (point, radius) in places.items()}
        indices, bounds = np.arange(len(skeleton.points)), pairwise(skeleton.bounds.tolist())
        for start, end, (first, stop) in zip(pixels[::2], pixels[1::2], bounds, strict=True):
            self._add(Edge(next(self._names), nodes[start], nodes[end], indices[first:stop]))
        self._prune()
        self._merge_forks()
        self._prune()
        self._merge_crossings()
        self._drop_specks(is_kept)

    def kind(self, node: Node) -> str:
        """One of "end", "loop" (the start of a ring), "branching" and "crossing"."""
        arms = node.arms
        if len(arms) < 3:
            return "end" if len(arms) == 1 else "loop"
        is_crossing = len(arms) == 4 and _cross([self._heading(node, arm) for arm in arms])
        return "crossing" if is_crossing else "branching"

    def _prune(self) -> None:
        """Remove spurs, the slightest first, so that of two spurs at a tip the longer one stays."""
        heap = [(self._prominence(edge), name) for name, edge in self.edges.items()]
        heapq.heapify(heap)
        while heap and heap[0][0] < self.scale:
            edge = self.edges.get(heapq.heappop(heap)[1])
            if edge and self._prominence(edge) < self.scale:
                self._remove(edge)
                for node in (edge.start, edge.end):
                    if joined := self._dissolve(node):
                        heapq.heappush(heap, (self._prominence(joined), joined.name))

    def _prominence(self, edge: Edge) -> float:
        """How far a spur sticks out of its vessel, beyond what a square corner would."""
        tip, root = (edge.start, edge.end) if len(edge.start.arms) == 1 else (edge.end, edge.start)
        if len(tip.arms) != 1 or len(root.arms) < 3:
            return math.inf
        height = edge.span + tip.radius - 1.5 * root.radius
        if self.scale / 3 < height < self.scale and len(root.arms) == 3:
            one, other = [self._heading(root, arm)[1] for arm in root.arms if arm is not edge]
            # Without its stem a Y would pass for one vessel with a sharp bend.
            if (one * other.conjugate()).real > _FORKED:
                return 3 * height
        return height

    def _links(self) -> list[int]:
        """The edges between junctions, shortest first."""
        inner = [
            (edge.span, name)
            for name, edge in self.edges.items()
            if len(edge.start.arms) > 2 and len(edge.end.arms) > 2
        ]
        return [name for _, name in sorted(inner)]

    def _merge_forks(self) -> None:
        """Forks that lie within each other's discs are one junction."""
        for name in self._links():
            edge = self.edges.get(name)
            if edge and edge.span <= max(min(edge.start.radius, edge.end.radius), 2):
                self._contract(edge)

    def _merge_crossings(self) -> None:
        """Unless vessels cross squarely, their skeleton has two forks with a short link between."""
        for name in self._links():
            edge = self.edges[name]
            start, end = edge.start, edge.end
            is_between_forks = start is not end and len(start.arms) == len(end.arms) == 3
            if is_between_forks and edge.span < 2 * ((start.radius + 0.5) + (end.radius + 0.5)):
                others = [(node, arm) for node in (start, end) for arm in node.arms]
                if _cross([self._heading(node, arm) for node, arm in others if arm is not edge]):
                    self._contract(edge)

    def _drop_specks(self, is_kept: Callable[[Array], Mask]) -> None:
        """A piece on its own is no vessel if it is shorter than the scale, or than its width."""
        alone = [e for e in self.edges.values() if len(e.start.arms) == len(e.end.arms) == 1]
        if not alone:
            return
        indices = np.concatenate([edge.chain for edge in alone])
        firsts = np.cumsum([0] + [len(edge.chain) for edge in alone[:-1]])
        widths = 2 * np.maximum.reduceat(self.skeleton.radii[indices], firsts)
        stays = np.logical_and.reduceat(is_kept(self.skeleton.points[indices]), firsts)
        for edge, width, is_given in zip(alone, widths.tolist(), stays.tolist(), strict=True):
            caps = edge.start.radius + edge.end.radius
            if edge.span < max(self.scale, 2 * width - caps) and not is_given:
                self._remove(edge)

    def _heading(self, node: Node, arm: Edge) -> tuple[complex, complex]:
        """Where an arm leaves its junction, and in which direction."""
        chain, points = arm.leaving(node)[0], self.skeleton.points
        near = min(round(node.radius + 1), (len(chain) - 1) // 2)
        far = min(near + round(2 * node.radius + 5), len(chain) - 1)
        start, end = points.item(chain.item(near)), points.item(chain.item(far))
        return start, (end - start) / (abs(end - start) or 1)

    def _add(self, edge: Edge) -> Edge:
        self.edges[edge.name] = edge
        edge.start.arms.append(edge)
        edge.end.arms.append(edge)
        return edge

    def _remove(self, edge: Edge) -> None:
        del self.edges[edge.name]
        edge.start.arms.remove(edge)
        edge.end.arms.remove(edge)

    def _dissolve(self, node: Node) -> Edge | None:
        """Join the edges at a node that has only two."""
        if len(node.arms) != 2 or node.arms[0] is node.arms[1]:
            return None
        one, other = node.arms
        self._remove(one)
        self._remove(other)
        (back, start), (onward, end) = one.leaving(node), other.leaving(node)
        return self._add(Edge(next(self._names), start, end, np.concatenate([back[:0:-1], onward])))

    def _contract(self, edge: Edge) -> None:
        kept, lost = edge.start, edge.end
        self._remove(edge)
        if kept is not lost:
            kept.radius = max(kept.radius, lost.radius) + abs(kept.point - lost.point) / 2
            kept.point = (kept.point + lost.point) / 2
            for arm in sorted(set(lost.arms), key=lambda arm: arm.name):
                self._remove(arm)
                arm.start, arm.end = (kept if n is lost else n for n in (arm.start, arm.end))
                self._add(arm)
        self._dissolve(kept)


def _cross(headings: list[tuple[complex, complex]]) -> bool:
    """Whether four arms are two vessels that each run straight on, through the other."""
    centre = sum(point + direction for point, direction in headings) / 4
    ring = sorted(headings, key=lambda arm: cmath.phase(arm[0] + arm[1] - centre))
    for (here, back), (there, onward) in (ring[::2], ring[1::2]):
        across = (there - here).conjugate() / (abs(there - here) or 1)
        if min((across * onward).real, -(across * back).real) < _STRAIGHT:
            return False
    return True
