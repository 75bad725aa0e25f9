"""A report's folder, in which new files replace those of the last report and no others."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rankdepth.errors import InputError, listing
from rankdepth.files import staged

PAGE = "report.html"
_RECORD = ".rankdepth.json"


class Folder:
    """It takes files in batches, each whole or not at all. The first removes the last report."""

    def __init__(self, path: str | os.PathLike[str], keep: Iterable[str | os.PathLike[str]]):
        self.path, self._keep = Path(path), list(keep)
        #: By name, the digests of this report's files. It is None before the first batch.
        self._written: dict[str, str] | None = None
        #: The page of a report from a release that kept no record of its files.
        self._unrecorded = b""

    @contextmanager
    def batch(self, later: Collection[str] = ()) -> Iterator[Path]:
        """A scratch folder for a batch. It is refused also if a file of `later` would be."""
        with staged(self.path) as scratch:
            yield scratch
            there = {path.name for path in self.path.iterdir() if path.is_file()}
            inputs = {n for n in there for path in self._keep if (self.path / n).samefile(path)}
            # A saved result may be shown into its own folder. It stays as it is.
            for name in (name for name in inputs if name.endswith(".nc")):
                (scratch / name).unlink(missing_ok=True)
            new = {path.name: _digest(path) for path in scratch.iterdir()}
            ours = self._last_report(there) if self._written is None else self._written
            wanted = there & {*new, *later}
            if taken := [n for n in sorted(wanted) if n in inputs or not self._is_ours(n, ours)]:
                raise InputError(
                    f"{listing(taken)} in {self.path} would be replaced, and is an input, or is "
                    "not as rankdepth wrote it. Move it, or choose another folder."
                )
            # Where an input came from the last report, that report's other files are still wanted.
            replaces = self._written is None and not inputs & ours.keys()
            written = new if replaces else ours | new
            (scratch / _RECORD).write_text(json.dumps(written, indent=0, sort_keys=True))
        self._written = written
        for name in ours.keys() - written.keys():
            (self.path / name).unlink(missing_ok=True)

    def _last_report(self, there: set[str]) -> dict[str, str]:
        """The files that the last report wrote, and that are unchanged."""
        try:
            record = dict(json.loads((self.path / _RECORD).read_bytes()))
        except (OSError, ValueError, TypeError):
            page = (self.path / PAGE).read_bytes() if PAGE in there else b""
            self._unrecorded = page if b", rankdepth 0." in page else b""
            return {}
        return {n: record[n] for n in there & record.keys() if _digest(self.path / n) == record[n]}

    def _is_ours(self, name: str, recorded: Collection[str]) -> bool:
        if name in recorded or not self._unrecorded:
            return name in recorded
        # Such a page names its tables.
        return not name.endswith(".csv") or name.encode() in self._unrecorded


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
