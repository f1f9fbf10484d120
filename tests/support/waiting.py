import time

# Generous, because it only bounds how long a failing test takes.
PATIENCE = 60


def wait_until(condition, timeout=PATIENCE):
    """Return the first truthy result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting for {condition.__qualname__} after {timeout} s")
        time.sleep(0.02)
    return result
