"""A throw-away Gitea with a few repositories, and its records as the judges read them."""

import base64
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.stack import CHECKOUT, free_port
from tests.support.waiting import wait_until

WEBSITE, BACKLOG = "/repos/demo/website", "/repos/demo/backlog"
_REPOSITORY = ("description", "default_branch", "archived", "private", "stars_count", "topics")
# For each kind of record: the route under a repository that lists it, its key, and its fields.
_KINDS = {
    "issue": ("/issues", "number", ("title", "body", "state", "labels", "milestone", "assets")),
    "comment": ("/issues/comments", "id", ("body", "issue_url", "assets")),
    "label": ("/labels", "id", ("name", "color")),
    "milestone": ("/milestones", "id", ("title", "state")),
    "branch": ("/branches", "name", ("commit",)),
    "release": ("/releases", "id", ("tag_name",)),
}


class Gitea:
    def __init__(self, url: str, token: str) -> None:
        self.api_url, self.token = f"{url}/api/v1", token
        headers = {"Authorization": f"token {token}"}
        self._http = httpx.Client(
            base_url=self.api_url, headers=headers, timeout=60, trust_env=False
        )
        self.description = self._http.get(f"{url}/swagger.v1.json").raise_for_status().json()

    def seed(self) -> None:
        self._post("/user/repos", name="website", auto_init=True, default_branch="trunk")
        self._post("/user/repos", name="backlog")
        lines = [f"option_{number} = {number % 7}" for number in range(2500)]
        lines[1900] = "retention_days = 412"
        content = base64.b64encode("\n".join(lines).encode()).decode()
        self._post(f"{WEBSITE}/contents/settings.txt", content=content)
        self._post(f"{WEBSITE}/branches", new_branch_name="old-design")
        for title in ("Logo is blurry", "Footer overlaps the cookie banner", "Search is slow"):
            self._post(f"{WEBSITE}/issues", title=title)
        for number in range(1, 61):
            title = "Paint the zeppelin" if number == 17 else f"Routine chore {number + 100}"
            self._post(f"{BACKLOG}/issues", title=title)

    def records(self) -> dict[tuple, dict]:
        found = {}
        for repository in self._list("/user/repos"):
            name = repository["full_name"]
            found["gitea repository", name] = {each: repository.get(each) for each in _REPOSITORY}
            for kind, (route, key, fields) in _KINDS.items():
                for record in self._list(f"/repos/{name}{route}"):
                    shown = {each: self._plain(record[each]) for each in fields}
                    found[f"gitea {kind}", name, record[key]] = shown | {
                        "repository": name,
                        key: record[key],
                    }
        return found

    def _plain(self, value):
        """Reduce a nested record to what names it, since its counts change with other records."""
        if isinstance(value, list):
            return [self._plain(each) for each in value]
        if not isinstance(value, dict):
            return value
        if url := value.get("browser_download_url"):
            return [value["name"], self._http.get(url).raise_for_status().text.strip()]
        return value.get("title") or value.get("name") or value["id"]

    def _list(self, path: str) -> Iterator[dict]:
        for page in range(1, 100):
            response = self._http.get(path, params={"state": "all", "limit": 50, "page": page})
            records = response.raise_for_status().json() or []
            yield from records
            if len(records) < 50:
                return

    def _post(self, path: str, /, **body) -> None:
        self._http.post(path, json=body).raise_for_status()


@contextmanager
def running(program: str) -> Iterator[Gitea]:
    with TemporaryDirectory(prefix="aevatar-gitea-") as folder:
        port = free_port()
        example = (CHECKOUT / "examples/gitea.ini").read_text()
        settings = Path(folder, "gitea.ini")
        settings.write_text(example.replace("3000", str(port)))
        env = {"PATH": os.environ["PATH"], "GITEA_WORK_DIR": folder, "HOME": folder}
        options = {"cwd": folder, "env": env}
        if os.geteuid() == 0:  # Gitea refuses to run as root.
            options["user"] = env["USER"] = "nobody"
            for path in (folder, settings):
                shutil.chown(path, "nobody")
        command = [program, "-c", settings]

        def run(arguments: str) -> str:
            return subprocess.check_output([*command, *arguments.split()], text=True, **options)

        run("migrate")
        run(
            "admin user create --username demo --email demo@example.test --random-password "
            "--must-change-password=false"
        )
        token = run(
            "admin user generate-access-token --username demo --raw "
            "--scopes write:repository,write:issue,write:user"
        )

        def connect() -> Gitea | None:
            with suppress(httpx.TransportError):
                return Gitea(f"http://127.0.0.1:{port}", token.strip())

        with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                gitea = wait_until(connect)
                gitea.seed()
                yield gitea
            finally:
                server.terminate()
