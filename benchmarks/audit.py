"""The audit chain on PostgreSQL: a race of writers and schedulers, then a backlog.

    python -m benchmarks.audit [--rows N] [--seconds N]

It exits non-zero unless the export verifies and holds every committed row exactly once.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from benchmarks.harness import machine, markdown_table, require
from tests.support import servers
from tests.support.environment import without_product_settings
from tests.support.stack import AEVATAR, CHECKOUT
from tests.support.waiting import wait_until

WRITERS = 8
SCHEDULERS = 2
ROLLED_BACK = 0.1
EVENTS = "connected_services_auditevent"
INSERT = f"""
    INSERT INTO {EVENTS} (created_at, event, owner, caller, actor, target, call_id, user_service_id,
        service_slug, method, digest, outcome, effect, code, attempt, http_status)
    SELECT clock_timestamp(), 'ended', gen_random_uuid(), 'key:' || md5(n::text), '', 'services',
        gen_random_uuid(), gen_random_uuid(), 'tracker', 'POST', repeat(md5(n::text), 2), 'success',
        'applied', '', 1, 201
    FROM generate_series(1, %s) n
"""
# Without the scheduler's pause, so that the two meet far more often than real ones would.
SWEEP_FOR_EVER = """
from connected_services.audit_chain import sealing
while True:
    sealing.sweep()
"""


def write(url, until, seed):
    chance = random.Random(seed)
    with psycopg.connect(url) as database:
        while time.monotonic() < until:
            database.execute(INSERT, [1])
            time.sleep(chance.uniform(0, 0.1))
            database.rollback() if chance.random() < ROLLED_BACK else database.commit()


def race(env, database, seconds):
    command = [*AEVATAR, "shell", "--no-imports", "--command", SWEEP_FOR_EVER]
    schedulers = [subprocess.Popen(command, env=env) for _ in range(SCHEDULERS)]
    try:
        database.execute(INSERT, [1])
        wait_until(lambda: seals(database))
        with ThreadPoolExecutor(WRITERS) as pool:
            until = time.monotonic() + seconds
            list(pool.map(lambda seed: write(env["DATABASE_URL"], until, seed), range(WRITERS)))
        if any(each.poll() is not None for each in schedulers):
            sys.exit("A scheduler failed.")
    finally:
        for each in schedulers:
            each.terminate()
            each.wait()


def seals(database):
    return database.execute("SELECT count(*) FROM connected_services_auditseal").fetchone()[0]


def measure(name, env, output, *arguments):
    with output.open("w") as file:
        started = time.monotonic()
        process = subprocess.Popen([*AEVATAR, *arguments], env=env, stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{name} failed. {output.read_text()[:2000]}")
    return {
        "Command": name,
        "Seconds": f"{time.monotonic() - started:.1f}",
        "Of processor time": f"{usage.ru_utime + usage.ru_stime:.1f}",
        "Peak MiB": usage.ru_maxrss // 1024,
    }


def run(options, folder, env, database):
    export, key = folder / "audit.jsonl", folder / "audit.pem"
    subprocess.run([*AEVATAR, "migrate", "--verbosity=0"], env=env, check=True)
    race(env, database, options.seconds)
    raced_seals = seals(database)
    database.execute(INSERT, [options.rows])
    results = [
        measure("public-key", env, key, "audit", "public-key"),
        measure("export, sealing the backlog", env, export, "audit", "export"),
        measure("export", env, export, "audit", "export"),
        measure("verify", env, folder / "verdict", "audit", "verify", export, "--key", key),
    ]

    with export.open() as file:
        ids = [line["id"] for line in map(json.loads, file) if line["type"] == "row"]
    if sorted(ids) != [
        each for (each,) in database.execute(f"SELECT id FROM {EVENTS} ORDER BY id")
    ]:
        sys.exit("The export does not hold every row exactly once.")
    highest = late = 0
    for each in ids:
        highest, late = max(highest, each), late + (each < highest)
    print(markdown_table(results))
    print(
        f"\n{len(ids):,} rows, each sealed once, in {export.stat().st_size / 2**20:.0f} MiB. The "
        f"race made {raced_seals:,} seals, with {late:,} rows after a higher id. {machine()}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=100_000, help="in the backlog")
    parser.add_argument("--seconds", type=int, default=15, help="of the race")
    options = parser.parse_args()
    require(["postgresql"])
    with TemporaryDirectory() as folder, servers.scratch_space() as scratch:
        env = without_product_settings() | scratch
        env |= {"AEVATAR_DATA_DIR": folder, "PYTHONPATH": str(CHECKOUT)}
        with psycopg.connect(env["DATABASE_URL"], autocommit=True) as database:
            run(options, Path(folder), env, database)


if __name__ == "__main__":
    main()
