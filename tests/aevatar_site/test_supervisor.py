"""The supervisor, with shell scripts for children."""

import os
import signal
import subprocess
import sys

import pytest

from aevatar_site.serving import roles
from aevatar_site.serving.child import Role
from aevatar_site.serving.supervisor import CouldNotStart, Supervisor
from tests.support.stack import is_running
from tests.support.waiting import wait_until


def script(name, text, grace_period=30, is_ready=None):
    return Role(name, ["sh", "-c", text], grace_period, is_ready)


def has_content(path):
    return lambda: path.exists() and path.read_text()


@pytest.fixture
def supervisor(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Supervisor(os.environ)


def test_a_child_that_cannot_start_stops_the_rest(supervisor, tmp_path):
    pid = has_content(tmp_path / "pid")
    steady = script("steady", "echo $$ > pid; exec sleep 600", is_ready=pid)
    broken = script("broken", "exit 3", is_ready=lambda: False)

    with supervisor:
        supervisor.start([steady])
        with pytest.raises(CouldNotStart, match="broken process could not start"):
            supervisor.start([broken])

    assert not is_running(int(pid()))


def test_a_crash_loop_backs_off(supervisor, tmp_path, caplog):
    # Its fourth run asks the supervisor, which is this process, to stop.
    crashing = "echo >> runs; until [ -e go ]; do sleep 0.02; done"
    crashing += "; [ $(wc -l < runs) -lt 4 ] || { kill $PPID; sleep 600; }; exit 3"

    with supervisor:
        supervisor.start([script("crashing", crashing)])
        (tmp_path / "go").touch()
        supervisor.run()

    assert [message for message in caplog.messages if "exited" in message] == [
        f"crashing exited with status 3; restarting in {delay} s" for delay in (0.1, 0.2, 0.4)
    ]


def test_later_stages_finish_their_work_before_earlier_ones_stop(supervisor, tmp_path):
    def stage(name, work):
        text = f"trap 'sleep {work}; echo {name} >> stopped; exit' TERM; echo > {name}"
        return [script(name, f"{text}; sleep 600 & wait", is_ready=has_content(tmp_path / name))]

    with supervisor:
        supervisor.start(stage("first", work=0))
        supervisor.start(stage("second", work=0.2))

    assert (tmp_path / "stopped").read_text().split() == ["second", "first"]


def test_a_child_that_ignores_sigterm_is_killed_with_its_children(supervisor, tmp_path):
    pids = has_content(tmp_path / "pids")
    text = "trap '' TERM; sleep 600 & echo $$ $! > pids; wait"

    with supervisor:
        supervisor.start([script("stubborn", text, grace_period=0, is_ready=pids)])

    assert wait_until(lambda: not any(is_running(int(pid)) for pid in pids().split()))


def test_children_do_not_outlive_a_killed_supervisor():
    program = (
        "import os, time; from aevatar_site.serving.child import Child, Role;"
        "child = Child(Role('sleeper', ['sleep', '600'], grace_period=0), os.environ);"
        "print(child.process.pid, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()

    assert wait_until(lambda: not is_running(pid))


def test_a_second_ctrl_c_does_not_wait_for_the_work(supervisor, tmp_path):
    pid = has_content(tmp_path / "pid")
    text = "trap 'kill -INT $PPID' TERM; echo $$ > pid; while :; do sleep 0.02; done"

    with supervisor:
        supervisor.start([script("busy", text, grace_period=3600, is_ready=pid)])
        os.kill(os.getpid(), signal.SIGINT)
        supervisor.run()

    assert not is_running(int(pid()))


def test_a_role_that_runs_alone_is_given_time_for_the_longest_call(settings):
    assert roles.with_long_grace_period(roles.worker()).grace_period > settings.PROXY_TIMEOUT


def test_a_child_that_misses_sigterm_as_it_starts_is_asked_again(supervisor, tmp_path):
    deaf_at_first = "trap '' TERM; kill $PPID; sleep 0.3; trap 'echo > heard; exit' TERM"
    text = f"{deaf_at_first}; sleep 600 & wait"

    with supervisor:
        supervisor.start([script("starting", text, is_ready=lambda: False)])

    assert (tmp_path / "heard").exists()
