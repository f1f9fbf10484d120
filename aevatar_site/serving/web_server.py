"""The `web` role's program: granian, with no process above a lone worker."""

import argparse
import sys
from typing import Any

from granian.constants import Interfaces
from granian.http import HTTP1Settings, HTTP2Settings
from granian.log import LogLevels
from granian.server.mp import MPServer


class Server(MPServer):
    def _spawn_workers(self, spawn_target: Any, target_loader: Any) -> None:
        if self.workers == 1:
            # A process that only waited for this worker would repeat the supervisor's job.
            self._spawn_worker(0, spawn_target, target_loader).inner.run()
            sys.exit()
        super()._spawn_workers(spawn_target, target_loader)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", required=True)
    for number in ("--port", "--workers", "--blocking-threads", "--backpressure"):
        parser.add_argument(number, type=int, required=True)
    Server(
        "aevatar_site.serving.web:application",
        interface=Interfaces.WSGI,
        websockets=False,
        log_level=LogLevels.error,
        http1_settings=HTTP1Settings(),
        http2_settings=HTTP2Settings(),
        **vars(parser.parse_args()),
    ).serve()


if __name__ == "__main__":
    main()
