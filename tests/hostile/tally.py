"""What came of a run of hostile requests."""

import re
from collections import Counter
from dataclasses import dataclass, field

import httpx


@dataclass
class Tally:
    statuses: Counter = field(default_factory=Counter)
    tried: set = field(default_factory=set)
    # The targets that have taken a request at least once.
    reached: set = field(default_factory=set)
    # The first request that caused each fault.
    faults: dict = field(default_factory=dict)

    def send(self, target, request, sending, find_fault=lambda response: None):
        """A server error is a fault, and so is no answer within the client's timeout."""
        self.tried.add(target)
        try:
            response = sending()
        except httpx.TransportError as error:
            response, fault = None, f"no answer ({error!r})"
        else:
            self.statuses[response.status_code] += 1
            fault = response.status_code if response.is_server_error else find_fault(response)
            if not response.is_error:
                self.reached.add(target)
        if fault:
            self.faults.setdefault(f"{target}: {fault}", _abridged(request))
        return response


def _abridged(request):
    return re.sub(r"'([^']{40})[^']{20,}'", r"'\1…'", ascii(request))[:900]
