from workflows.language.actions import Cached
from workflows.language.limits import CACHE_SECONDS
from workflows.language.model import Step
from workflows.language.parameters import Parameters, count, first


def start(step: Step, parameters: Parameters, input: str) -> Cached:
    seconds = count(first(parameters, "ttl_seconds"), default=3600, most=CACHE_SECONDS)
    return Cached([input], 1, key=first(parameters, "cache_key") or input, seconds=seconds)
