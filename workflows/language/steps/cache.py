"""The `cache` step runs its one child only if no output is stored under its key."""

from workflows.language.actions import Cached, Decision, Done, StoreInCache
from workflows.language.limits import CACHE_SECONDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, whole_number
from workflows.language.step_type import Children, FanOutState, Repetition, StepType, dry_run


def start(step: Step, parameters: Parameters, input: str) -> Cached:
    seconds = min(whole_number(parameters, "ttl_seconds") or 3600, CACHE_SECONDS)
    return Cached([input], 1, key=first(parameters, "cache_key") or input, seconds=seconds)


def _store(state: FanOutState) -> Decision:
    result, action = state.child_result(), state.action()
    if isinstance(result, Done) and isinstance(action, Cached):
        return StoreInCache(result, action)
    return result


def _fix_for_outer_names(step: Step) -> str:
    if first(step.parameters, "cache_key"):
        return ""
    return "A cache is keyed by its input. To read more, write a cache_key that includes it."


TYPE = StepType(
    "cache",
    parameters=(
        "cache_key",
        "ttl_seconds",
        "child_step_type",
        "child_target_role",
        "sub_target_role",
    ),
    start=start,
    action=Cached,
    children=Children(
        label="cached",
        repetition=Repetition.ONCE,
        type_parameters=("child_step_type",),
        role_parameters=("child_target_role", "sub_target_role"),
        has_results=False,
        fix_for_outer_names=_fix_for_outer_names,
        after_child=_store,
    ),
    checks=(dry_run(start),),
)
