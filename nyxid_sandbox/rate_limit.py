import time


class RateLimit:
    """A token bucket."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._per_second = per_second
        self._burst = burst
        self._tokens = float(burst)
        self._filled_at = time.monotonic()

    def admit(self) -> bool:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * self._per_second)
        self._filled_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class ServerRateLimit:
    """NyxID's server-wide limit: `burst` requests a second per address, then one shared bucket.

    Every caller of the sandbox has the same address.
    """

    def __init__(self, per_second: float, burst: int, retry_after: bool = True) -> None:
        # NyxID 0.7.1 does not say how long to wait.
        self.sends_retry_after = retry_after
        self.admitted = self.refused = 0
        self._bucket = RateLimit(per_second, burst)
        self._burst = burst
        self._tries = 0
        self._second_began = time.monotonic()

    def admit(self) -> bool:
        if (now := time.monotonic()) - self._second_began >= 1:
            self._second_began, self._tries = now, 0
        self._tries += 1
        admitted = self._tries <= self._burst and self._bucket.admit()
        self.admitted += admitted
        self.refused += not admitted
        return admitted
