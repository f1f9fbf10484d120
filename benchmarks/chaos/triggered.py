"""The writes that webhooks cause: a delivery starts a run, and the run writes once."""

from collections.abc import Iterator
from itertools import cycle

from benchmarks.chaos import judge
from benchmarks.chaos.client import complain
from benchmarks.chaos.judge import Verdict
from benchmarks.chaos.lanes import Lane
from benchmarks.chaos.plan import Write
from benchmarks.comparison import Json
from tests.support.studio import Run, Studio, call, ok, request, workflow
from tests.support.triggers import trigger

# A trigger has only so many runs under way, and those of a lost worker hold their places.
TRIGGERS = 4
# A write that is shown to be absent is tried again, so every delivery must end in one record.
RETRY = {"max_attempts": 5}


class TriggeredLane(Lane):
    def prepare(self) -> None:
        capability = request(self.service, "POST", self.write_path)
        arguments = {"body": {"title": "${trigger.delivery_id}"}}
        text = workflow(call("note", capability, arguments, retry=RETRY), name="chaos")
        self.member = Studio(self.person).bind(text, unattended=True)
        self.hooks = [
            trigger(self.member, confirmedCallSiteIds=["chaos/note"]) for _ in range(TRIGGERS)
        ]
        self.hook_of = dict(zip(self.writes, cycle(self.hooks)))
        self.resolved: set[str] = set()

    def send(self, write: Write) -> None:
        for _ in range(1 + write.is_redelivered):
            if (response := self.hook_of[write].send(id=write.title)).is_error:
                complain(write.title, response)

    def settle(self) -> int:
        """Resolve the writes that runs are parked on, and return how much is left to run."""
        states = [hook.get() for hook in self.hooks]
        if left := sum(each["waitingDeliveries"] + each["runsUnderWay"] for each in states):
            for summary in self._runs():
                if summary["status"] == "awaiting_reconciliation":
                    self._resolve(self._detail(summary))
        return left

    def verdict(self) -> Verdict:
        runs = list(map(self._detail, self._runs()))
        for run in runs:
            for call_id in filter(None, (step["callId"] for step in run["steps"])):
                receipt = self.person.call({"call_id": call_id})
                self.receipts[judge.title_of_run(run)].append(receipt)
        verdict = judge.judge_triggered(self.evidence(), runs)
        verdict.uncertain |= self.resolved
        return verdict

    def _resolve(self, run: Json) -> None:
        """As a person does: look at the service, and say what is there."""
        title, [step] = judge.title_of_run(run), run["steps"]
        receipt = step["callId"] and self.person.call({"call_id": step["callId"]})
        # It stays parked for a moment after it has been resolved.
        if not receipt or receipt["status"] != "uncertain":
            return
        finding = {"effect": "not_applied"}
        for record in self.service.records():
            if record["title"] == title:
                finding = {"effect": "applied", "resource_id": str(record["id"])}
        ok(self.person.act(receipt, "resolve", **finding))
        self.resolved.add(title)

    def _runs(self) -> Iterator[Json]:
        """The workflow's own list, which would show a run that no delivery names."""
        query: Json = {}
        while True:
            page = ok(self.person.get(f"{self.member.url}/runs", params=query))
            yield from page["runs"]
            if not page["next_cursor"]:
                return
            query = {"cursor": page["next_cursor"]}

    def _detail(self, summary: Json) -> Json:
        return ok(Run(self.person, self.member.url, summary["runId"]).get())
