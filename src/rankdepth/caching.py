"""Where compiled code is kept between runs."""

import ast
import hashlib
import os
import re
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from rankdepth([\w.]*) import (\([^)]*|.*)", re.M)
#: The folders of compiled code.
_COMPILED = ("kernels", "programs", "pointers")
_MOST_BYTES = 10**9
#: Code that was not used for so many seconds is removed.
_LONGEST_UNUSED = 90 * 86_400


def cache_folder(*parts: str) -> Path | None:
    """A folder in the user's cache, or None where nothing can be written."""
    root = os.environ.get("RANKDEPTH_CACHE") or os.environ.get("NUMBA_CACHE_DIR")
    folder = Path(root or platformdirs.user_cache_dir("rankdepth"), *parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


def read_entry(path: Path) -> bytes:
    """An entry's content. Damaged machine code would crash, so that raises an OSError."""
    content = path.read_bytes()
    if _checksum(path, content[32:]) != content[:32]:
        raise OSError(f"{path} is damaged.")
    with suppress(OSError):
        path.touch()
    return content[32:]


def write_entry(path: Path, content: bytes) -> None:
    """Write an entry, whole or not at all. A process's first one also trims the cache."""
    _trim(cache_folder())
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, "entry").write_bytes(_checksum(path, content) + content)
        os.replace(Path(scratch, "entry"), path)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


@cache
def _trim(root: Path | None) -> None:
    """Remove the code that has long been unused, and the least recent of what passes the limit."""
    entries: list[tuple[float, int, Path]] = []
    folders = entries.copy()
    now = time.time()
    for path in (each for name in _COMPILED if root for each in (root / name).rglob("*")):
        with suppress(OSError):
            own = path.lstat()
            (folders if path.is_dir() else entries).append((own.st_mtime, own.st_size, path))
    total = 0
    for used, size, path in sorted(entries, reverse=True):
        total += size
        if total > _MOST_BYTES or now - used > _LONGEST_UNUSED:
            with suppress(OSError):
                path.unlink()
    for used, _, path in sorted(folders, key=lambda folder: folder[2], reverse=True):
        if now - used > _LONGEST_UNUSED:
            with suppress(OSError):
                path.rmdir()


@cache
def source_digest() -> str:
    """A name for the package's source, which any edit or upgrade changes."""
    texts = [file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py"))]
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def code_of(source: bytes) -> str:
    """What a file of Python does: its syntax tree, without comments, docstrings or layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.dump(tree)


@cache
def kernel_folder(source: str) -> Path | None:
    """The folder for the kernels of one source file.

    A kernel holds copies of the kernels and constants that it uses, and numba notices no change in
    those. So the folder is named after the text of the file, and of all that it imports from here.
    """
    digest = hashlib.sha256()
    files = [Path(source)]
    try:
        for file in files:
            text, imported = _read(file)
            digest.update(text)
            files += [each for each in imported if each not in files]
    except OSError:
        return None
    return cache_folder("kernels", digest.hexdigest()[:20])


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    text = file.read_bytes()
    modules = [
        _PACKAGE.joinpath(*home.decode().split("."), name.decode())
        for home, names in _IMPORT.findall(text)
        for name in (b"", *re.findall(rb"\w+", names))
    ]
    candidates = dict.fromkeys(module.with_suffix(".py") for module in modules)
    return text, [each for each in candidates if each.is_file()]
