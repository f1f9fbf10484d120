"""A real stack with short deadlines, whose calls can be held and whose messages can be spoilt.

Orders are files in the data folder, so that they reach every process.
"""

from contextlib import contextmanager

from tests.support.stack import Stack
from tests.support.waiting import wait_until


class FragileStack(Stack):
    def __init__(self, data_dir, nyxid_url, backend):
        env = {
            "DJANGO_SETTINGS_MODULE": "tests.support.fragile.settings",
            "AEVATAR_PROXY_TIMEOUT": "4",
        }
        super().__init__(data_dir, nyxid_url, backend, env)

    def hold(self, service, checkpoint):
        """Have the service's next call stop at the checkpoint until its process is killed."""
        (self.data_dir / f"{service.id}.{checkpoint}").touch()

    def wait_until_held(self, service):
        wait_until((self.data_dir / f"{service.id}.held").exists)

    def publishing(self, copies):
        return self._ordering(f"copies.{copies}")

    def without_watchdogs(self):
        return self._ordering("no-sweeps")

    @contextmanager
    def _ordering(self, name):
        order = self.data_dir / name
        order.touch()
        try:
            yield
        finally:
            order.unlink()
