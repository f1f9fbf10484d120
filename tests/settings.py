"""The real settings, on a throw-away data folder, ignoring what the shell has exported."""

import atexit
import os
import shutil
import tempfile

from tests.support.environment import without_product_settings

_data_dir = tempfile.mkdtemp(prefix="aevatar-tests-")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)

for _name in os.environ.keys() - without_product_settings().keys() - {"DJANGO_SETTINGS_MODULE"}:
    del os.environ[_name]
os.environ["AEVATAR_DATA_DIR"] = _data_dir
# Tests poll far faster than any user would.
os.environ["AEVATAR_CALLER_RATE_LIMIT"] = "100000"
# So that a test can act as a person without a browser.
os.environ["AEVATAR_TRUSTED_CLIENTS"] = "first-party"

from aevatar_site.settings import *  # noqa: E402, F403
