"""Files are written whole or not at all, and compressed according to their suffix."""

import bz2
import gzip
import lzma
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from pbscm.errors import InputError

StrPath = str | os.PathLike[str]

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def plain_name(path: StrPath) -> Path:
    """The path without its compression suffix: `a.opb.xz` gives `a.opb`."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


@contextmanager
def reading(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file for its uncompressed bytes. Failures to read it become `InputError`."""
    try:
        with _OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {_reason(error)}") from error


def check_writable(path: StrPath) -> None:
    """Refuse, before long work, an output path that could not be written after it."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success."""
    path = Path(path)
    scratch = path.parent / f".{secrets.token_hex(6)}.tmp{path.suffix}"
    try:
        scratch.touch(exist_ok=False)
        yield scratch
        with scratch.open("rb+") as stream:
            os.fsync(stream.fileno())
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {_reason(error)}") from error
    finally:
        if scratch.exists():
            scratch.unlink()


@contextmanager
def writing(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file to write atomically. Compressed bytes hold no name or time, so they repeat."""
    with replacing(path) as scratch, scratch.open("wb") as raw:
        suffix = scratch.suffix.lower()
        if suffix == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        elif suffix in _OPENERS:
            with _OPENERS[suffix](raw, "wb") as packed:
                yield packed
        else:
            yield raw


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with writing(path) as stream:
        stream.write(text.encode())


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
