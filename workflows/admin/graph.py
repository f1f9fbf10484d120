"""A workflow's steps laid out for parts/graph.html.

Steps stand in one column, as written. An edge to the next step goes straight down, and any other
runs in a lane at the side, so no edge ever crosses a step.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from console.framework.wording import State
from workflows.language import model
from workflows.language.children import child_step
from workflows.language.parameters import first
from workflows.language.paths import edges
from workflows.language.selectors import AuthoredSelector
from workflows.language.steps import tool_of, type_of
from workflows.language.steps.tool_call import NYXID_PROXY

MARGIN = 4
WIDTH = 220
HEIGHT = 46
GAP = 26
# Side edges arrive near a step's top, and leave below that, one under the other.
ENTRY = 12
EXIT_SPACING = 18
LABEL_ROOM = 78
LANE_SPACING = 12
CORNER = 6
HEAD_DOWN = "m-4 -6l4 6l4 -6"
HEAD_LEFT = "m6 -4l-6 4l6 4"
# A graph up to this wide is shrunk to fit its card. A wider one scrolls.
SHRINKABLE_WIDTH = 440


@dataclass(frozen=True)
class Mark:
    """The link and the state that a page adds to a step."""

    href: str
    state: State | None = None


@dataclass(frozen=True)
class Node:
    step: model.Step
    caption: str
    mark: Mark | None
    y: int
    height: int


@dataclass(frozen=True)
class Arrow:
    path: str
    label: str
    label_x: int
    label_y: int


@dataclass
class Graph:
    name: str
    nodes: list[Node] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    width: int = WIDTH + 2 * MARGIN
    height: int = 0

    margin, node_width = MARGIN, WIDTH

    @property
    def is_shrinkable(self) -> bool:
        return self.width <= SHRINKABLE_WIDTH


def draw(workflow: model.Workflow, marks: Mapping[str, Mark]) -> Graph:
    exits, graph, y = _exits(workflow), Graph(workflow.name), MARGIN
    side = [{t: label for t, label in exits[i].items() if t != i + 1} for i in range(len(exits))]
    for step, side_exits in zip(workflow.steps, side, strict=True):
        height = max(HEIGHT, 2 * ENTRY + EXIT_SPACING * len(side_exits))
        graph.nodes.append(Node(step, caption(step), marks.get(step.id), y, height))
        y += height + GAP
    graph.height = y - GAP + MARGIN

    lanes = _lanes(side)
    for index, node in enumerate(graph.nodes):
        if index + 1 in exits[index]:
            graph.arrows.append(_down(node, exits[index][index + 1]))
        for place, (target, label) in enumerate(sorted(side[index].items()), start=1):
            start = node.y + ENTRY + EXIT_SPACING * place
            graph.arrows.append(_round(start, graph.nodes[target].y + ENTRY, lanes[target], label))
    if lanes:
        graph.width += LABEL_ROOM + LANE_SPACING * max(lanes.values())
    return graph


def caption(step: model.Step) -> str:
    if isinstance(step.selector, AuthoredSelector):
        detail = f"{step.selector.method} {step.selector.path_template}"
    else:
        detail = first(step.parameters, "op", "workflow", "check", "signal_name", "event_type")
        if type_of(step.type).children:
            detail = child_step(step).type
        elif tool_of(step) != NYXID_PROXY:
            detail = detail or tool_of(step)
    return f"{step.type} · {detail}" if detail else step.type


def _exits(workflow: model.Workflow) -> list[dict[int, str]]:
    """Return each step's edge labels, keyed by the position of the step that they lead to."""
    positions = {step.id: index for index, step in enumerate(workflow.steps)}
    labels: list[dict[int, list[str]]] = [defaultdict(list) for _ in workflow.steps]
    for edge in edges(workflow):
        label = "otherwise" if edge.label == model.DEFAULT_BRANCH else edge.label
        labels[positions[edge.source]][positions[edge.target]].append(label)
    return [{to: ", ".join(filter(None, words)) for to, words in each.items()} for each in labels]


def _lanes(side: list[dict[int, str]]) -> dict[int, int]:
    """Assign a lane to each target, shared by the edges into it. Short edges run innermost."""
    spans: dict[int, tuple[int, int]] = {}
    for source, targets in enumerate(side):
        for target in targets:
            top, bottom = spans.get(target, (target, target))
            spans[target] = (min(top, source), max(bottom, source))
    lanes: dict[int, int] = {}
    # A bit for each step that the lane already passes.
    taken: dict[int, int] = defaultdict(int)
    for target, (top, bottom) in sorted(spans.items(), key=lambda span: span[1][1] - span[1][0]):
        passed = (1 << bottom + 1) - (1 << top)
        lanes[target] = next(lane for lane in range(len(spans)) if not taken[lane] & passed)
        taken[lanes[target]] |= passed
    return lanes


def _down(node: Node, label: str) -> Arrow:
    x, y = MARGIN + WIDTH // 2, node.y + node.height
    return Arrow(f"M{x} {y}v{GAP}{HEAD_DOWN}", label, x + 8, y + GAP // 2 + 3)


def _round(start: int, end: int, lane: int, label: str) -> Arrow:
    edge, bend = MARGIN + WIDTH, CORNER if end > start else -CORNER
    x = edge + LABEL_ROOM + LANE_SPACING * lane
    path = (
        f"M{edge} {start}H{x - CORNER}q{CORNER} 0 {CORNER} {bend}"
        f"V{end - bend}q0 {bend} {-CORNER} {bend}H{edge}{HEAD_LEFT}"
    )
    return Arrow(path, label, edge + 6, start - 4)
