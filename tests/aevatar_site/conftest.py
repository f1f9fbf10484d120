import subprocess

import pytest

from tests.support.environment import without_product_settings
from tests.support.stack import AEVATAR, CHECKOUT
from tests.support.waiting import PATIENCE


@pytest.fixture
def environment(tmp_path):
    """The environment of someone who has set nothing but the data folder."""
    return without_product_settings() | {
        "PYTHONPATH": str(CHECKOUT),
        "AEVATAR_DATA_DIR": str(tmp_path / "data"),
    }


@pytest.fixture
def aevatar(environment, tmp_path):
    def run(*args, **variables):
        return subprocess.run(
            [*AEVATAR, *args],
            env=environment | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    return run
