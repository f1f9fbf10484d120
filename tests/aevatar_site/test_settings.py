import runpy
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from aevatar_site.settings import data_folder, environment, infrastructure


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        for name, value in {"AEVATAR_DATA_DIR": str(tmp_path / "data"), **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(infrastructure.__file__)

    return load


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("premade", [False, True])
def test_the_data_folder_and_its_files_are_for_the_owner_only(load, tmp_path, premade):
    if premade:
        (tmp_path / "data").mkdir(mode=0o755)

    folder = load()["DATA_DIR"]

    assert mode(folder) == 0o700
    assert {path.name: mode(path) for path in folder.iterdir()} == {
        "aevatar.sqlite3": 0o600,
        "secret_key": 0o600,
        "vault_keys": 0o600,
    }


def test_a_folder_that_holds_other_files_keeps_its_mode(load, tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)

    load(AEVATAR_DATA_DIR=str(tmp_path))

    assert mode(tmp_path) == 0o755


def test_generated_secrets_last(load):
    first, second = load(), load()

    assert first["SECRET_KEY"] == second["SECRET_KEY"]
    assert first["VAULT_KEYS"] == second["VAULT_KEYS"]


def test_racing_starts_agree_on_one_secret(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        keys = set(pool.map(data_folder.secret_key, [tmp_path] * 16))

    assert len(keys) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["secret_key"]


def test_secrets_from_the_environment_are_not_written_down(load):
    keys = [Fernet.generate_key().decode() for _ in range(2)]

    settings = load(SECRET_KEY="$" + "k" * 40, VAULT_KEYS=", ".join(keys))

    assert settings["SECRET_KEY"] == "$" + "k" * 40
    assert settings["VAULT_KEYS"] == keys
    assert [path.name for path in settings["DATA_DIR"].iterdir()] == ["aevatar.sqlite3"]


def test_a_damaged_secret_file_is_named_and_not_replaced(load):
    path = load()["DATA_DIR"] / "vault_keys"
    path.write_text("damaged")

    with pytest.raises(ImproperlyConfigured, match=str(path)):
        load()
    assert path.read_text() == "damaged"


@pytest.mark.parametrize(
    ("given", "public_url", "host", "secure"),
    [
        (
            "https://Connect.example.com/",
            "https://connect.example.com",
            "connect.example.com",
            True,
        ),
        ("http://[fd00::1]:8000", "http://[fd00::1]:8000", "[fd00::1]", False),
    ],
)
def test_hosts_origins_and_cookies_follow_the_public_url(load, given, public_url, host, secure):
    settings = load(AEVATAR_PUBLIC_URL=given)

    assert settings["PUBLIC_URL"] == public_url
    assert settings["ALLOWED_HOSTS"] == [host, "localhost", "127.0.0.1", "[::1]"]
    assert settings["CSRF_TRUSTED_ORIGINS"] == [public_url]
    assert settings["SESSION_COOKIE_SECURE"] is settings["CSRF_COOKIE_SECURE"] is secure


def test_a_database_url_keeps_its_options(load):
    url = "postgres://app:p%40ss@db.example.com:6432/connect?sslmode=require"

    database = load(DATABASE_URL=url, AEVATAR_DATABASE_POOL_SIZE="3")["DATABASES"]["default"]

    assert (database["PASSWORD"], database["PORT"], database["NAME"]) == ("p@ss", 6432, "connect")
    assert database["OPTIONS"]["sslmode"] == "require"
    assert database["OPTIONS"]["pool"]["max_size"] == 3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SECRET_KEY", "hunter2"),
        ("VAULT_KEYS", "hunter2"),
        ("VAULT_KEYS", "hünter2,"),
        ("DATABASE_URL", "hunter2"),
        ("DATABASE_URL", "mysql://app:hunter2@db/connect"),
        ("DATABASE_URL", "postgresql://app:hunter2@db"),
        ("DATABASE_URL", "postgresql://app:hunter2@db:port/connect"),
        ("DATABASE_URL", "postgresql://app:hunter2@[db/connect"),
        ("BROKER_URL", "amqp://app:hunter2@queue"),
        ("BROKER_URL", "redis://:hunter2@cache:port"),
        ("BROKER_URL", "redis://:hunter2@cache/first"),
        ("AEVATAR_PUBLIC_URL", "connect.example.com"),
        ("AEVATAR_PUBLIC_URL", "https://example.com/connect"),
        ("AEVATAR_WORKER_THREADS", "0"),
        ("AEVATAR_WEB_WORKERS", "many"),
        ("AEVATAR_DATA_DIR", "/dev/null/data"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as raised:
        load(**{name: value})

    assert "hunter2" not in str(raised.value)


def test_a_number_may_be_unset_or_zero_but_not_out_of_range(monkeypatch):
    def read(value):
        monkeypatch.setenv("AEVATAR_CHAT_TEMPERATURE", value)
        return environment.number("AEVATAR_CHAT_TEMPERATURE", 0, 2)

    assert [read(value) for value in ("", "0", " 0.7 ")] == [None, 0, 0.7]
    for value in ("cold", "nan", "-1", "2.5"):
        with pytest.raises(ImproperlyConfigured, match="TEMPERATURE must be a number from 0 to 2"):
            read(value)


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "inf"])
def test_seconds_must_be_a_positive_number(monkeypatch, value):
    monkeypatch.setenv("AEVATAR_PROXY_TIMEOUT", value)

    with pytest.raises(ImproperlyConfigured, match="AEVATAR_PROXY_TIMEOUT"):
        environment.seconds("AEVATAR_PROXY_TIMEOUT", 360)
