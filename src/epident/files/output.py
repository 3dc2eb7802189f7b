"""An output folder that never holds half a file, and never loses an earlier result."""

import errno
import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from epident.files import manifest
from epident.files.messages import listed
from epident.files.reading import PathLike
from epident.model.errors import InputError
from epident.model.study import Study

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOCK = ".lock"
_PATIENCE = 600  # seconds to wait while another run publishes


@contextmanager
def output_folder(path: PathLike, *, study: Study | None = None) -> Iterator[Path]:
    """Yield a folder to write in. Its files move to `path` once the block ends without error.

    What they would overwrite goes to `earlier/1`, `earlier/2` and so on, and with it the rest of
    an earlier result of the same kind. The files that `study` was read from are never moved. Enter
    the block before a long run: it fails at once if `path` cannot be written.
    """
    target = Path(path)
    is_new = not os.path.lexists(target)
    try:
        target.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=target))
    except OSError as error:
        raise _cannot_write(target, error) from None
    try:
        yield staging
        files = _flushed_files(staging)
    except BaseException as error:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                target.rmdir()
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise _cannot_write(target, error) from None
        raise
    inputs = set(getattr(study.settings, "inputs", ())) if study else set()
    try:
        with _alone_in(target):
            _publish(staging, files, target, inputs)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"{target}: the results could not all be moved here "
            f"({getattr(error, 'strerror', error)}). The rest are in {staging}."
        ) from None


def _cannot_write(target: Path, error: OSError) -> InputError:
    return InputError(
        f"{target}: results cannot be written here ({error.strerror}). Choose another folder "
        "with --out, or make room."
    )


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """SQLite's lock on an empty file binds threads and processes, and ends with its holder."""
    with closing(sqlite3.connect(folder / _LOCK, timeout=_PATIENCE, isolation_level=None)) as lock:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        yield


def _flushed_files(staging: Path) -> list[Path]:
    """The staged files, safely on disk."""
    files = [path for path in staging.rglob("*") if path.is_file()]
    for path in files:
        with path.open("ab") as file:
            os.fsync(file.fileno())
    return _in_order(file.relative_to(staging) for file in files)


def _in_order(files: Iterable[Path]) -> list[Path]:
    """What suggests that the rest is there comes last: study files, the report, the manifest."""
    return sorted(
        files, key=lambda f: (_is_manifest(f), f.suffix == ".html", f.suffix == ".toml", f)
    )


def _is_manifest(file: Path) -> bool:
    return file.name.endswith(manifest.SUFFIX)


def _publish(staging: Path, files: list[Path], target: Path, inputs: set[Path]) -> None:
    folders = {parent for file in files for parent in file.parents}
    in_the_way = {file for file in files if os.path.lexists(target / file)}
    in_the_way |= {folder for folder in folders if (target / folder).is_file()}
    needed = inputs.union(*(path.parents for path in inputs))
    if own := sorted(path for path in in_the_way if (target / path).resolve() in needed):
        refuge = _fresh_folder(target / "results")
        _move(files, staging, refuge)
        shutil.rmtree(staging)
        raise InputError(
            f"{target}: the results would replace the study's own {listed(own)}, so they are in "
            f"{refuge} instead. Choose another folder with --out."
        )
    if in_the_way:
        rest = (
            path for old in in_the_way if _is_manifest(old) for path in _listed_in(target / old)
        )
        _set_aside(in_the_way | {p for p in rest if (target / p).resolve() not in needed}, target)
    _move(files, staging, target)
    shutil.rmtree(staging)


def _listed_in(path: Path) -> list[Path]:
    """The files that are still as this manifest lists them. The others are no longer its own."""
    try:
        files = manifest.read_manifest(path).files
    except InputError:
        return []
    return [Path(name) for name in files if manifest.is_intact(path.parent / name, files[name])]


def _set_aside(paths: set[Path], target: Path) -> None:
    earlier = _fresh_folder(target / "earlier")
    _move(_in_order(paths)[::-1], target, earlier)
    for folder in {path.parent for path in paths}:
        with suppress(OSError):  # unless it is now empty
            (target / folder).rmdir()
    logging.getLogger("epident").warning(
        "Moved the earlier %s to %s", listed(sorted({path.parts[0] for path in paths})), earlier
    )


def _fresh_folder(parent: Path) -> Path:
    parent.mkdir(exist_ok=True)
    folder = next(parent / str(k) for k in count(1) if not os.path.lexists(parent / str(k)))
    folder.mkdir()
    return folder


def _move(paths: list[Path], source: Path, target: Path) -> None:
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).rename(target / path)
