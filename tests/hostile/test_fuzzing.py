"""A short, seeded run of each fuzzer. benchmarks/ has the long ones."""

from random import Random

import httpx
import pytest

from tests.hostile.api_fuzzing import Trial, operations_of
from tests.hostile.mcp_fuzzing import fuzz_mcp
from tests.hostile.page_fuzzing import Walk
from tests.hostile.pumping import PARSERS
from tests.hostile.scene import Scene
from tests.hostile.tally import Tally

SEED = 1


def test_every_operation_succeeds_as_documented_and_survives_bad_input(stack, sandbox):
    tally = Tally()

    with Scene(stack.url, sandbox) as scene:
        for operation in operations_of(stack.url):
            # Each backend gets other requests.
            trial = Trial(operation, scene, tally, f"{SEED} {stack.backend}")
            trial.send_examples()
            trial.send_spoiled(most=1)
            trial.send_generated(count=2)

    assert tally.faults == {}
    assert tally.reached == tally.tried


def test_mcp_survives_bad_input(site, sandbox):
    tally = Tally()

    with Scene(site, sandbox) as scene:
        fuzz_mcp(scene, tally, SEED, most=8)

    assert tally.faults == {}
    assert tally.reached == tally.tried


def test_pages_survive_bad_input(site, sandbox, visit):
    tally = Tally()

    with Scene(site, sandbox) as scene:
        Walk(scene, visit(scene.owner), tally, SEED).fuzz(most=1)

    assert tally.faults == {}
    assert len(tally.reached) > 50


@pytest.mark.capped
@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_survives_long_repetitive_input(name):
    parser = PARSERS[name]

    for recipe in Random(SEED).sample(parser.recipes(), 2):
        parser.read(parser.text(recipe))


def test_a_server_error_and_silence_are_faults():
    def silence():
        raise httpx.ReadTimeout("")

    tally = Tally()
    tally.send("refused", [], lambda: httpx.Response(400))
    tally.send("broken", [], lambda: httpx.Response(500))
    tally.send("silent", [], silence)

    assert [fault.partition(":")[0] for fault in tally.faults] == ["broken", "silent"]
