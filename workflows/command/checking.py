"""`check`: the problems that binding would find without asking NyxID."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workflows import limits
from workflows.command import files, output
from workflows.command.files import Source
from workflows.command.output import Remark
from workflows.language.call_sites import called_workflows
from workflows.language.families import Family, raced_writes
from workflows.language.model import Workflow
from workflows.language.parser import parse
from workflows.language.problems import InvalidWorkflow, Problem, did_you_mean, quoted
from workflows.language.selectors import AuthoredSelector

_GIVE_ITS_FILE = "Give its file too, or pass --bound with its name if it is only on the gateway."


@dataclass(frozen=True)
class _Parsed:
    path: Path
    workflow: Workflow

    def remark(self, problem: Problem, is_error: bool = True) -> Remark:
        return _remark(self.path, problem, is_error)

    def about_its_name(self, message: str) -> Remark:
        place = self.workflow.places["name"]
        return Remark(self.path, place.line, place.column, message)


def check(paths: Sequence[Path], bound: Collection[str], strict: bool) -> int:
    sources, remarks = files.read_all(paths)
    count = len(sources) + len(remarks)
    remarks += problems_in(sources, bound, _GIVE_ITS_FILE)
    if output.report(remarks) or (strict and remarks):
        return output.NOT_OK
    output.tell(f"No errors in {count} workflow{'s' * (count != 1)}.")
    return output.OK


def problems_in(sources: list[Source], elsewhere: Collection[str], if_missing: str) -> list[Remark]:
    """Check the files together. They may also call the workflows that `elsewhere` names."""
    remarks: list[Remark] = []
    documents = [_parse(source, remarks) for source in sources]
    # A file that does not parse has its own errors, and is not missing too.
    known = {*elsewhere, *(source.name for source in sources)}
    by_name: dict[str, dict[str, _Parsed]] = {}
    for parsed in filter(None, documents):
        main = parsed[""]
        if (other := by_name.setdefault(main.workflow.name, parsed)[""]) is not main:
            remarks.append(main.about_its_name(f"{other.path} has this name too. Rename one."))
    for parsed in filter(None, documents):
        remarks += _problems_with_children(parsed, by_name, known, if_missing)
    return remarks


def _parse(source: Source, remarks: list[Remark]) -> dict[str, _Parsed] | None:
    parsed = {}
    for key, text in source.texts.items():
        try:
            parsed[key] = _Parsed(source.paths[key], parse(text, allows_names=True))
        except InvalidWorkflow as error:
            remarks += [_remark(source.paths[key], problem) for problem in error.problems]
    return parsed if len(parsed) == len(source.texts) else None


def _problems_with_children(
    own: dict[str, _Parsed], others: dict[str, dict[str, _Parsed]], known: set[str], if_missing: str
) -> Iterator[Remark]:
    main, members = own[""], dict[str, _Parsed]()
    yield from _gather(own, others, members)
    family = Family(main.workflow, {name: each.workflow for name, each in members.items()})
    if len(family.workflows) - 1 > limits.CHILD_WORKFLOWS:
        yield main.about_its_name(f"A workflow may have at most {limits.CHILD_WORKFLOWS} children.")
        return
    if fault := family.fault(limits.CALL_SITES):
        yield main.about_its_name(fault)
    for site in family.call_sites.values():
        yield from map(members[site.workflow_name].remark, site.problems)
    for name, (errors, warnings) in family.checked.items():
        yield from map(members[name].remark, errors)
        yield from (members[name].remark(warning, is_error=False) for warning in warnings)
    for name, problem in raced_writes(family, lambda id: _is_known_to_write(family, id)):
        yield members[name].remark(problem)
    for workflow, step, name in family.missing_children():
        if name not in known:
            place = step.place("parameters.workflow")
            message = f"Step {quoted(step.id)} calls {quoted(name)}, which is not among the files."
            fix = did_you_mean(name, sorted({*known, *members} - {workflow.name})) or if_missing
            yield Remark(members[workflow.name].path, place.line, place.column, f"{message} {fix}")


def _gather(
    own: dict[str, _Parsed], others: dict[str, dict[str, _Parsed]], members: dict[str, _Parsed]
) -> Iterator[Remark]:
    """Fill `members` as binding would: the children, then each called workflow with its own."""
    waiting = [own]
    while waiting:
        for key, parsed in waiting.pop().items():
            for name in filter(None, (parsed.workflow.name, key)):
                if (other := members.setdefault(name, parsed)).workflow != parsed.workflow:
                    yield parsed.about_its_name(f"{other.path} is called {quoted(name)} too.")
        if not waiting:
            called = {n for each in members.values() for _, n in called_workflows(each.workflow)}
            waiting = [others[name] for name in sorted(called - set(members)) if name in others]


def _is_known_to_write(family: Family, call_site_id: str) -> bool:
    """A published operation's risk is in NyxID's catalog, so only binding can tell."""
    site = family.call_sites.get(call_site_id)
    selector = site and site.selector
    return isinstance(selector, AuthoredSelector) and selector.risk != "read_only"


def _remark(path: Path, problem: Problem, is_error: bool = True) -> Remark:
    return Remark(path, problem.line, problem.column, f"{problem.message} {problem.fix}", is_error)
