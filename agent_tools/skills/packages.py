"""Opening a skill's ZIP. It is read in memory, and nothing in it is written out or run."""

import io
import re
import stat
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from agent_tools import limits
from agent_tools.skills.errors import SkillError
from connected_services.limits import SUMMARY_CHARS
from foundation.text import is_identifier, one_line

MAIN = "SKILL.md"
_DRIVE = re.compile(r"[A-Za-z]:")
_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db"}
_ENCRYPTED = 0x1


@dataclass(frozen=True)
class File:
    path: str
    size: int
    read: Callable[[], bytes]

    def text(self) -> str:
        # Decoding can take nine times a file's size in memory, for every page.
        if self.size > limits.SKILL_TEXT_BYTES:
            raise _too_large(f"holds {self.path}, which is over {limits.SKILL_TEXT_BYTES} bytes")
        try:
            return io.TextIOWrapper(io.BytesIO(self.read()), encoding="utf-8-sig").read()
        except UnicodeDecodeError as error:
            message = f"{self.path} is not UTF-8 text, and only that can be shown."
            raise SkillError("skill_file_not_text", message, "Go on without this file.") from error


@dataclass(frozen=True)
class Package:
    main: File
    resources: list[File]

    def find(self, path: str) -> File | None:
        """Find a file by path, ignoring case, Unicode normalisation and the kind of slash."""
        wanted = _folded("/".join(_segments(path)))
        files = (self.main, *self.resources)
        return next((file for file in files if _folded(file.path) == wanted), None)


def open_package(content: bytes) -> Package:
    with _reading_zip():
        archive = ZipFile(io.BytesIO(content), metadata_encoding="utf-8")
    entries = _checked_entries(archive.infolist())
    main = _main_path(list(entries))
    if not entries[main].file_size:
        raise _invalid(f"its {MAIN} is empty")
    folder = main[: -len(MAIN)]

    def file(path: str) -> File:
        entry = entries[path]
        return File(path.removeprefix(folder), entry.file_size, lambda: _inflate(archive, entry))

    others = sorted(path for path in entries if path.startswith(folder) and path != main)
    return Package(file(main), [file(path) for path in others])


def _checked_entries(listed: list[ZipInfo]) -> dict[str, ZipInfo]:
    if len(listed) > limits.SKILL_ENTRIES:
        raise _too_large(f"lists more than {limits.SKILL_ENTRIES} files and folders")
    entries: dict[str, ZipInfo] = {}
    seen: set[str] = set()
    for entry in listed:
        _check(entry)
        segments = _segments(entry.filename)
        if not segments or entry.filename.endswith(("/", "\\")) or _LITTER & set(segments):
            continue
        path = "/".join(segments)
        if _folded(path) in seen:
            raise _unsafe(entry, "is in it twice, if letter case is ignored")
        seen.add(_folded(path))
        entries[path] = entry
        if len(entries) > limits.SKILL_FILES:
            raise _too_large(f"holds more than {limits.SKILL_FILES} files")
    if sum(entry.file_size for entry in entries.values()) > limits.SKILL_UNPACKED_BYTES:
        raise _too_large(f"unpacks to more than {limits.SKILL_UNPACKED_BYTES} bytes")
    return entries


def _check(entry: ZipInfo) -> None:
    # `filename` has been cut at the first NUL.
    name = entry.orig_filename
    if name.startswith(("/", "\\")) or _DRIVE.match(name) or ".." in _segments(name):
        raise _unsafe(entry, "leads outside it")
    if len(name) > limits.FILE_PATH_CHARS or not is_identifier(name.strip()):
        raise _unsafe(entry, f"is not {limits.FILE_PATH_CHARS} printable characters or fewer")
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise _unsafe(entry, "is a link or a special file")
    if entry.flag_bits & _ENCRYPTED:
        raise _invalid("it is encrypted")
    # zipfile puts no bound on what the other methods inflate to.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise _invalid("it is compressed by another method than deflate")


def _main_path(paths: list[str]) -> str:
    """Return the path of SKILL.md, which must be at the root or inside one folder."""
    mains = [path for path in paths if path.rpartition("/")[2].lower() == MAIN.lower()]
    for depth in (0, 1):
        match [path for path in mains if path.count("/") == depth]:
            case [only]:
                return only
            case [_, _, *_]:
                raise _invalid(f"several of its folders have a {MAIN}")
    raise _invalid(f"it has no {MAIN} at its root or inside one folder")


def _inflate(archive: ZipFile, entry: ZipInfo) -> bytes:
    # Asked for everything, zipfile would inflate far past a size that the entry understates.
    with _reading_zip(), archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)


@contextmanager
def _reading_zip() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise _invalid("a file's name is not UTF-8") from error
    except (BadZipFile, EOFError, NotImplementedError, OverflowError, ValueError, zlib.error) as e:
        raise _invalid("it is damaged, or not a ZIP file") from e


def _segments(path: str) -> list[str]:
    # Some Windows tools write backslashes.
    return [segment for segment in re.split(r"[/\\]", path) if segment not in ("", ".")]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _unsafe(entry: ZipInfo, problem: str) -> SkillError:
    path = one_line(entry.orig_filename, SUMMARY_CHARS)
    return SkillError("skill_package_unsafe", f"The package is refused: `{path}` {problem}.")


def _too_large(problem: str) -> SkillError:
    return SkillError("skill_package_too_large", f"The package {problem}.")


def _invalid(problem: str) -> SkillError:
    return SkillError("skill_package_invalid", f"The package cannot be read: {problem}.")
