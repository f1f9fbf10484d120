from workflows.language.actions import Cached
from workflows.language.limits import CACHE_SECONDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, first, whole_number


def start(step: Step, parameters: Parameters, input: str) -> Cached:
    seconds = min(whole_number(parameters, "ttl_seconds") or 3600, CACHE_SECONDS)
    return Cached([input], 1, key=first(parameters, "cache_key") or input, seconds=seconds)
