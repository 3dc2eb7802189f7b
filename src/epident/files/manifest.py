"""The list of a result's files, which is published last and so shows that they are all there."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from epident.files.identity import FORMAT_VERSION
from epident.model.errors import InputError

SUFFIX = ".manifest.json"


class Manifest(msgspec.Struct):
    provenance: dict[str, Any]
    converged: bool
    files: dict[str, str]  # each one's SHA-256, by its path within the result's folder


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_intact(path: Path, expected: str) -> bool:
    return path.is_file() and digest(path) == expected


def write_manifest(
    folder: Path, kind: str, provenance: Mapping[str, Any], *, converged: bool
) -> None:
    """List every file that is now in the folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    digests = {path.relative_to(folder).as_posix(): digest(path) for path in files}
    manifest = Manifest(dict(provenance), bool(converged), digests)
    text = json.dumps(msgspec.structs.asdict(manifest), indent=1)
    (folder / f"{kind}{SUFFIX}").write_text(text + "\n", encoding="utf-8")


def kinds_in(folder: Path) -> list[str]:
    return sorted(path.name.removesuffix(SUFFIX) for path in folder.glob(f"*{SUFFIX}"))


def read_manifest(path: Path) -> Manifest:
    try:
        manifest = msgspec.convert(json.loads(path.read_bytes()), Manifest)
    except (OSError, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path}: there is no stored result to read here ({reason}). Name the folder that a "
            "command wrote."
        ) from None
    made_by = manifest.provenance
    if made_by.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path}: this result is stored in format {made_by.get('format_version')}, and this "
            f"version reads format {FORMAT_VERSION}. Load it with epident "
            f"{made_by.get('epident_version')}."
        )
    if any(Path(name).anchor or ".." in Path(name).parts for name in manifest.files):
        raise InputError(f"{path}: it lists a file outside its own folder. Restore it.")
    return manifest


def check_intact(folder: Path, digests: Mapping[str, str]) -> None:
    for name, expected in digests.items():
        if not is_intact(folder / name, expected):
            raise InputError(
                f"{folder / name}: it is missing, or has changed since the result was saved. "
                "Restore it, or run the command again."
            )
