import time

# Generous, because it only bounds how long a failing test takes.
PATIENCE = 60
# A condition often makes a request, which takes processor time from the work that it waits for.
FIRST_PAUSE, LONGEST_PAUSE = 0.04, 0.2


def wait_until(condition, timeout=PATIENCE):
    """Return the first truthy result of `condition()`."""
    deadline, pause = time.monotonic() + timeout, FIRST_PAUSE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting for {condition.__qualname__} after {timeout} s")
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)
    return result
