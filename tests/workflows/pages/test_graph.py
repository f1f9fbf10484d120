from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.admin import graph
from workflows.language.model import Step, Workflow
from workflows.language.paths import edges

STEPS = 8
exits = st.lists(st.sets(st.integers(0, STEPS - 1)), min_size=STEPS, max_size=STEPS)


@settings(max_examples=50)
@given(exits)
def test_every_edge_is_drawn_and_no_step_covers_another(exits):
    steps = tuple(
        Step(f"s{index}", "switch", branches={f"{index}>{to}": f"s{to}" for to in targets})
        for index, targets in enumerate(exits)
    )
    workflow = Workflow("any", "", (), steps)

    drawn = graph.draw(workflow, {})

    assert sorted(a.label for a in drawn.arrows) == sorted(e.label for e in edges(workflow))
    assert len({(arrow.label_x, arrow.label_y) for arrow in drawn.arrows}) == len(drawn.arrows)
    tops = [node.y for node in drawn.nodes[1:]] + [drawn.height]
    assert all(node.y + node.height < top for node, top in zip(drawn.nodes, tops, strict=True))
