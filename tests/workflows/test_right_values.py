"""A step sends the exact value to a service, or fails without sending anything."""

import json
from contextlib import contextmanager

import pytest

from tests.support.client import refusal
from tests.support.studio import (
    Run,
    assign,
    call,
    call_each,
    delegate,
    ending,
    ok,
    operation,
    request,
    step,
    steps_of,
    titles,
    workflow,
    write,
    write_each,
)
from workflows import definitions
from workflows.binding import plans
from workflows.examples.first_run import BUG_DIGEST, LEAVE_REQUEST
from workflows.language import support
from workflows.language.items import Joined
from workflows.language.transforms import OPERATIONS

pytestmark = pytest.mark.usefixtures("worker")

COMPLETED = ("completed", None)
KINDS = ("tracker", "quota-ledger")
INVALID = "WORKFLOW_STEP_INVALID"


def run(studio, *steps, prompt=""):
    return studio.bind(workflow(*steps), unattended=True).run(prompt)


def with_mapping(service, arguments):
    """A workflow that keeps its prompt as `given`, then posts arguments written as YAML."""
    steps = [
        assign("given", "$input"),
        call("post", request(service, "POST", query_parameters=["q"])),
    ]
    return workflow(*steps).replace("arguments: '{}'", f"arguments: {arguments}")


@pytest.mark.parametrize("items", [[], ["[UI] Button", '"Quoted"', "C:\\new\\table"]], ids=str)
def test_a_foreach_writes_each_element_exactly_and_no_other(studio, tracker, items):
    detail = run(studio, write_each("each", tracker, at_once=1), prompt=json.dumps(items))

    assert (ending(detail), titles(tracker)) == (COMPLETED, items)
    assert len(tracker.proxy_requests()) == len(items)


AWKWARD = ["# Notes\n---\nBody", "", " padded ", '["a", "b"]']
COPY = step("copy", "foreach", sub_step_type="transform")
POST_EACH = {"body": {"item": "${input}"}}


def items_posted(echo):
    return [json.loads(sent["body"])["item"] for sent in echo.requests()]


@pytest.mark.parametrize(
    "before",
    [
        [COPY],
        [step("cut", "transform", op="split")],
        [step("map", "map_reduce", map_step_type="transform", reduce_step_type="")],
        [COPY, step("check", "guard"), assign("other", "x"), assign("back", "${copy}")],
    ],
    ids=["foreach", "split", "map_reduce", "passed on"],
)
def test_a_fan_out_gets_exactly_the_items_that_were_joined(studio, echo, before):
    post = call_each("post", request(echo, "POST"), POST_EACH, at_once=1)

    detail = run(studio, *before, post, prompt=json.dumps(AWKWARD))

    assert (ending(detail), items_posted(echo)) == (COMPLETED, AWKWARD)


@pytest.mark.parametrize("items", [[], [""], ['["a", "b"]'], ["a, b", "c"]], ids=str)
def test_joined_outputs_named_in_items_are_not_cut_again(studio, echo, items):
    post = call_each("post", request(echo, "POST"), POST_EACH, at_once=1)
    post["parameters"]["items"] = "${steps.copy.output}"

    detail = run(studio, COPY, assign("other", "x"), post, prompt=json.dumps(items))

    assert (ending(detail), items_posted(echo)) == (COMPLETED, items)


@pytest.mark.parametrize(
    ("parameters", "items"),
    [
        ({"op": "take", "n": "2"}, ["a", "b\nc"]),
        ({"op": "take_last", "n": "2"}, ["a", "d"]),
        ({"op": "distinct"}, ["a", "b\nc", "d"]),
        ({"op": "reverse_lines"}, ["d", "a", "b\nc", "a"]),
        ({"op": "split"}, ["a", "b", "c", "a", "d"]),
        ({"op": "count_words"}, ["5"]),
        ({"op": "count_items"}, ["4"]),
        ({"op": "trim"}, ["a", "b\nc", "a", "d"]),
    ],
    ids=str,
)
def test_an_op_after_a_fan_out_takes_no_separator_for_data(studio, echo, parameters, items):
    post = call_each("post", request(echo, "POST"), POST_EACH, at_once=1)
    steps = [COPY, step("change", "transform", **parameters), post]

    detail = run(studio, *steps, prompt=json.dumps(["a", "b\nc", "a", "d"]))

    assert (ending(detail), items_posted(echo)) == (COMPLETED, items)


@pytest.mark.parametrize(
    ("op", "given", "output"),
    [
        ("count", "[]", "0"),
        ("count", '[\n  "a",\n  null,\n  "c"\n]', "3"),
        ("take", '["a", {"n": 1.50}, "c"]', '["a",{"n":1.50}]'),
        ("take_last", '[\n  "a",\n  "b",\n  "c"\n]', '["b","c"]'),
        ("distinct", '[{"a": 1}, {"a":1}, "1", 1]', '[{"a":1},"1",1]'),
        ("reverse_lines", "[1, 2]", "[2,1]"),
    ],
)
def test_an_op_on_lines_takes_a_json_arrays_elements(op, given, output):
    assert OPERATIONS[op](given, {"n": "2"}) == output


def test_splitting_keeps_a_blank_field_but_no_blank_line():
    assert OPERATIONS["split"]("Jo,,London,", {"separator": ","}).items == ("Jo", "", "London")
    assert OPERATIONS["split"]("a\n\nb\n", {}).items == ("a", "b")


def test_a_change_of_case_keeps_items_apart():
    assert OPERATIONS["uppercase"](Joined(["a\n---\nb", ""]), {}).items == ("A\n---\nB", "")


def test_a_fan_outs_numbers_add_up(studio):
    detail = run(studio, COPY, step("total", "transform", op="sum"), prompt="[1.5, 2, 30]")

    assert (ending(detail), detail["finalOutput"]) == (COMPLETED, "33.5")


def test_cached_items_stay_apart(studio):
    cut = step("cut", "cache", child_step_type="transform", sub_param_op="split")
    member = studio.bind(workflow(cut, step("row", "transform", op="join", separator="|")))

    first, second = member.run(json.dumps(AWKWARD)), member.run(json.dumps(AWKWARD))

    assert "cut_cached_0" in steps_of(first).keys() - steps_of(second).keys()
    assert first["finalOutput"] == second["finalOutput"] == "|".join(AWKWARD)


@pytest.mark.parametrize(
    ("before", "title", "cause"),
    [
        (step("pick", "transform", op="json_extract", path="nope"), "${input}", "'nope'"),
        (assign("pick", "$input"), "${steps.pick.json.titel}", "'steps.pick.json.titel'"),
        (assign("pick", "$input"), "Fix ${steps.pick.json.owner}", "it is null"),
        (assign("pick", "$input"), "${add(steps.pick.json.title, 1)}", "needs numbers"),
    ],
)
def test_no_error_text_and_no_blank_is_posted(studio, tracker, before, title, cause):
    detail = run(studio, before, write("post", tracker, title), prompt='{"title":"a","owner":null}')

    assert ending(detail)[0] == "failed"
    assert any(cause in (each["error"] or "") for each in detail["steps"])
    assert tracker.proxy_requests() == []


def test_a_mapping_keeps_json_types(studio, echo):
    body = """{count: 3, price: 1.50, urgent: false, none: null, zip: 01234, quoted: "3", on: yes,
        kept: "${steps.given.json.a.list}", id: "${steps.given.json.a.list.0}",
        gone: "${steps.given.json.none}", text: "#${steps.given.json.a.list.0}"}"""
    given = '{"a": {"list": [12345678901234567890.10, "x"]}, "none": null}'

    detail = studio.bind(with_mapping(echo, f"{{body: {body}}}"), unattended=True).run(given)

    assert ending(detail) == COMPLETED
    assert echo.requests()[0]["body"] == (
        '{"count":3,"price":1.50,"urgent":false,"none":null,"zip":"01234","quoted":"3","on":"yes",'
        '"kept":[12345678901234567890.10,"x"],"id":12345678901234567890.10,"gone":null,'
        '"text":"#12345678901234567890.10"}'
    )


def test_a_filter_that_is_null_does_not_vanish(studio, echo):
    text = with_mapping(echo, '{query: {q: "${steps.given.json.q}"}}')

    assert ending(studio.bind(text, unattended=True).run('{"q": null}'))[0] == "failed"
    assert echo.proxy_requests() == []


@pytest.mark.parametrize(
    ("limit", "status"), [({}, "failed"), ({"max_iterations": 10}, "completed")]
)
def test_a_loop_stops_at_its_limit_only_if_the_author_set_it(studio, limit, status):
    counting = {"step": "assign", "sub_param_value": "${add(input, 1)}"}
    loop = step("count", "while", condition="lt(output, 11)", **counting, **limit)

    assert ending(run(studio, loop, prompt="0"))[0] == status
    assert run(studio, loop, prompt="1")["finalOutput"] == "11"


@pytest.mark.parametrize(
    "bad",
    [
        assign("a", "${steps.nope.output}"),
        assign("a", "${uper(input)}"),
        step("a", "transform", op="upercase"),
    ],
    ids=str,
)
def test_what_can_be_known_at_bind_is_refused_there(studio, bad):
    assert [each["code"] for each in ok(studio.preview(workflow(bad)))["blockers"]] == [INVALID]
    assert refusal(studio.save_and_bind(workflow(bad), [])) == (400, INVALID)


def test_the_preview_warns_of_settings_that_do_nothing(studio):
    role = {"id": "clerk", "event_modules": "audit"}
    text = workflow(assign("a", "1", allowed_tools=["search"]), roles=[role])

    preview = ok(studio.preview(text))

    assert preview["blockers"] == []
    assert [each["message"] for each in preview["warnings"]] == [
        "event_modules of role 'clerk' has no effect.",
        "allowed_tools has no effect.",
    ]


def racing(capability):
    child = {"sub_step_type": "tool_call", "sub_param_tool": "nyxid_proxy"}
    return step("first", "race", {"capability": capability}, **child)


def test_a_race_may_read_and_may_not_write(studio, tracker):
    writer = {"writer": workflow(write("post", tracker), name="writer")}
    between = {"between": workflow(delegate("on", "writer"), name="between")}
    through_children = step(
        "first", "race", sub_step_type="workflow_call", sub_param_workflow="between"
    )

    assert ending(run(studio, racing(operation(tracker, "list_issues")))) == COMPLETED
    for text, children in [
        (workflow(racing(request(tracker, "POST"))), None),
        (workflow(racing(operation(tracker, "create_issue"))), None),
        (workflow(through_children), writer | between),
    ]:
        assert refusal(studio.save_and_bind(text, [], children)) == (400, INVALID)


@contextmanager
def under_earlier_rules(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(support, "check", lambda *arguments: ([], []))
        patched.setattr(plans, "raced_writes", lambda definition, writes: [])
        yield
    definitions._defined.cache_clear()


def test_a_bound_revision_that_would_now_be_refused_sends_nothing(studio, tracker, monkeypatch):
    with under_earlier_rules(monkeypatch):
        misspelt = studio.bind(workflow(write("post", tracker), assign("a", "${nope}")))
        race = studio.bind(workflow(racing(request(tracker, "POST")), name="race"))
        waiting = misspelt.start()
        [paused] = waiting.paused_steps()

    waiting.answer(paused)

    assert ending(waiting.until()) == ("failed", INVALID)
    for member in (misspelt, race):
        assert refusal(member.invoke()) == (409, INVALID)
    assert "'nope' is not defined" in misspelt.invoke().json()["message"]
    assert tracker.proxy_requests() == []


@pytest.mark.parametrize(
    "needing",
    [
        assign("next", "Filed as issue ${steps.post.json.id}."),
        assign("next", "${input}"),
        step("next", "transform", op="template", template="{{ get(data, 'id', '') }}"),
        step("next", "switch", {"branches": {"_default": "next"}}),
    ],
    ids=str,
)
def test_a_step_that_needs_a_lost_answer_fails_with_that_cause(studio, tracker, needing):
    tracker.fault("POST", act=True, respond={"json": {"id": 1}, "cut_after_bytes": 3})

    detail = run(studio, write("post", tracker), needing)

    assert "its answer was lost" in steps_of(detail)["next"]["error"]
    assert len(tracker.records()) == 1


@pytest.mark.parametrize(("count", "says_more"), [(27, False), (101, True)])
def test_bug_digest_lists_every_bug_or_says_that_there_are_more(
    api, sandbox, owner, studio, count, says_more
):
    tracker = sandbox.service(owner, "tracker", slug="tracker")
    direct = api(sandbox.key(owner), sandbox.url)
    for number in range(count):
        issue = {"title": f'Bug "{number}"', "labels": ["bug"]}
        ok(direct.post("/api/v1/proxy/s/tracker/issues", json=issue))

    detail = studio.bind(BUG_DIGEST.yaml(studio.api), unattended=True).run()

    digest = tracker.records()[-1]["body"]
    assert detail["finalOutput"] == f"Filed the digest as issue {count + 1}."
    assert (digest.count('Bug "'), "There are more" in digest) == (min(count, 100), says_more)


def rehearse(member, prompt=""):
    started = ok(member.api.post(f"{member.url}/rehearse/chat", json={"prompt": prompt}))
    return Run(member.api, member.url, started["runId"])


def test_both_examples_can_be_rehearsed(sandbox, owner, studio):
    services = [sandbox.service(owner, kind, slug=kind.split("-")[0]) for kind in KINDS]
    digest, leave = (studio.bind(each.yaml(studio.api)) for each in (BUG_DIGEST, LEAVE_REQUEST))
    asked = {"request_id": "r", "subject_id": "u", "days": 3, "expires_at": "2099-01-01T00:00:00Z"}

    rehearsal = rehearse(leave, json.dumps(asked))
    rehearsal.resume(stepId=rehearsal.questions()[0]["stepId"], approved=True)

    assert "issue (not sent, so no id)." in rehearse(digest).until()["finalOutput"]
    assert rehearsal.until()["finalOutput"] == "Granted"
    assert [each.proxy_requests("POST") for each in services] == [[], []]


@pytest.mark.past_limit("REHEARSED_REPEATS")
def test_a_rehearsal_does_not_loop_for_a_response_that_cannot_come(studio, tracker):
    branches = {"branches": {"done": "end", "_default": "post"}}
    poll = step("check", "switch", branches, on="${steps.post.json.state}")
    member = studio.bind(workflow(write("post", tracker), poll, assign("end", "1")))

    detail = rehearse(member).until()

    assert ending(detail) == ("failed", "WORKFLOW_REHEARSAL_LOOP")
    assert len(detail["steps"]) == 21
