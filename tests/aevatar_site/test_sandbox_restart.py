"""`make run`, stopped or killed, and started again on the same data folder."""

from contextlib import suppress

import psutil

from tests.support.client import Api
from tests.support.sandbox import Sandbox
from tests.support.schedules import schedule
from tests.support.stack import Stack, free_port, is_running
from tests.support.studio import Run, Studio, ending, ok, step, titles, workflow, write
from tests.support.waiting import wait_until

COMPLETED = ("completed", None)


def kill_and_start(stack):
    supervisor = psutil.Process(stack.process.pid)
    processes = [supervisor, *supervisor.children(recursive=True)]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    stack.process.wait()
    wait_until(lambda: not any(is_running(process.pid) for process in processes))
    stack.start()
    stack.wait_ready()


def test_the_demo_agent_schedules_and_waiting_runs_go_on(tmp_path):
    stack, port = Stack(tmp_path, None), free_port()
    stack.command += ["--sandbox-port", str(port)]
    with (
        stack,
        Sandbox(f"http://127.0.0.1:{port}") as sandbox,
        Api(sandbox.token(sandbox.demo_user()), stack.url) as person,
        Api((tmp_path / "demo-agent-token").read_text().strip(), stack.url) as agent,
    ):
        tracker, studio = sandbox.demo_service("tracker"), Studio(person)
        expected = titles(tracker)
        filing = write("file", tracker, "${input}")
        daily = schedule(
            studio.bind(workflow(filing), unattended=True),
            prompt="Scheduled",
            confirmedCallSiteIds=["triage/file"],
        )
        asking = studio.bind(workflow(filing, name="asking"))
        waiting = studio.bind(
            workflow(step("wait", "wait_signal", signal_name="go"), filing), unattended=True
        )

        for restart in (kill_and_start, Stack.restart):
            mine, agents = asking.start("Approved"), waiting.seen_by(agent).start()
            (paused,) = mine.paused_steps()
            agents.questions()

            restart(stack)

            ok(mine.answer(paused))
            assert ending(mine.until()) == COMPLETED
            ok(agents.signal("go", payload="Signalled"))
            assert ending(agents.until()) == COMPLETED
            fired = Run(person, daily.member.url, ok(daily.do("run-now"))["runId"])
            assert (ending(fired.until()), daily.blocker()) == (COMPLETED, None)
            expected += ["Approved", "Signalled", "Scheduled"]
            assert titles(tracker) == expected
