"""Write files so that an interruption or a full disk leaves what was there before."""

import hashlib
import json
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rankdepth.errors import InputError, listing

_RECORD = ".rankdepth.json"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all of them have been written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".rankdepth-", dir=folder) as scratch:
            yield Path(scratch)
            written = sorted(Path(scratch).iterdir())
            if blocked := [path.name for path in written if (folder / path.name).is_dir()]:
                raise IsADirectoryError(f"{blocked[0]} is a folder")
            for path in written:
                os.replace(path, folder / path.name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error


@contextmanager
def owned(folder: Path, keep: Iterable[str | os.PathLike[str]]) -> Iterator[Path]:
    """`staged`, for a set of files that takes the place of the last one, and of nothing else."""
    with staged(folder) as scratch:
        yield scratch
        new = {path.name: _digest(path) for path in scratch.iterdir()}
        there = {path.name for path in folder.iterdir() if path.is_file()}
        inputs = {name for name in there for path in keep if (folder / name).samefile(path)}
        ours = _written_before(folder, there, new)
        for name in inputs & new.keys():
            # A saved result may be shown into its own folder. It stays as it is.
            if name.endswith(".nc"):
                (scratch / name).unlink()
                del new[name]
        if taken := sorted((there & new.keys()) - (ours - inputs)):
            raise InputError(
                f"{listing(taken)} in {folder} would be replaced, and is an input, or is not as "
                "rankdepth wrote it. Move it, or choose another folder."
            )
        (scratch / _RECORD).write_text(json.dumps(new, indent=0, sort_keys=True))
    # Where an input came from the last report, that report's other files are still wanted.
    for name in () if inputs & ours else ours - new.keys():
        (folder / name).unlink(missing_ok=True)


def _written_before(folder: Path, there: set[str], new: Collection[str]) -> set[str]:
    """The files that the last report wrote, and that are unchanged."""
    try:
        record = dict(json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        # Earlier releases kept no record, and their page names its software and its tables.
        page = (folder / "report.html").read_bytes() if "report.html" in there else b""
        named = {n for n in there & set(new) if not n.endswith(".csv") or n.encode() in page}
        return named if b", rankdepth 0." in page else set()
    return {name for name in there & record.keys() if _digest(folder / name) == record[name]}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
