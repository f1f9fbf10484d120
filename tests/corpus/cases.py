import json
from dataclasses import dataclass
from pathlib import Path

SERVICE_PLACEHOLDER_END = "USER_SERVICE_ID__"


def names_in(folder):
    return sorted(path.stem for path in Path(folder, "cases").glob("*.json"))


@dataclass(frozen=True)
class Case:
    folder: Path
    name: str
    facts: dict

    @classmethod
    def read(cls, folder, name):
        text = Path(folder, "cases", f"{name}.json").read_text(encoding="utf-8")
        return cls(Path(folder), name, json.loads(text))

    @property
    def service_ids(self):
        """The ids that the case gives to its services, which the sandbox does not share."""
        placeholders = self.facts["placeholders"].items()
        return {value for key, value in placeholders if key.endswith(SERVICE_PLACEHOLDER_END)}

    def source(self, real_ids):
        """The workflow and its children, as the preview and provision routes take them."""
        children = self.facts.get("inline", {}).items()
        return {
            "workflowYaml": self._filled(self.facts["workflow"], real_ids),
            "inlineWorkflowYamls": {name: self._filled(path, real_ids) for name, path in children},
        }

    def _filled(self, path, real_ids):
        text = (self.folder / path).read_text(encoding="utf-8")
        for key, value in self.facts["placeholders"].items():
            text = text.replace(key, real_ids.get(value, value))
        return text
