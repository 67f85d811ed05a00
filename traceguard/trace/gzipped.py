"""Reading a .gz file, with each of its faults as an OSError that names the cause."""

import contextlib
import gzip
import io
import os
import zlib
from typing import IO, Any

_ALWAYS_ALLOWED = 512 * 1024 * 1024
# Logs shrink about tenfold. Deflate's best is 1,032 to 1, which only padding comes near.
_MOST_GROWTH, _BEST_POSSIBLE = 200, 1032


def open_gzipped(path: str | os.PathLike[str]) -> IO[bytes]:
    _refuse_bomb(path)
    return io.BufferedReader(_Unzipped(path), 64 * 1024)


def _refuse_bomb(path: str | os.PathLike[str]) -> None:
    """Unzipping alone is quick. Parsing gigabytes of empty lines first would take an hour."""
    size = os.path.getsize(path)
    limit = max(_ALWAYS_ALLOWED, size * _MOST_GROWTH)
    if size * _BEST_POSSIBLE <= limit:
        return
    total = 0
    # A damaged file fails where it is read, after the part that is sound.
    with _Unzipped(path) as stream, contextlib.suppress(OSError):
        while total <= limit and (piece := stream.read(1024 * 1024)):
            total += len(piece)
    if total > limit:
        raise OSError(
            f"it unzips to over 512 MiB and over {_MOST_GROWTH} times its size, which is the limit"
        )


class _Unzipped(io.RawIOBase):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = gzip.GzipFile(path)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto1(buffer)
        except EOFError:
            raise OSError("the gzip data is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise OSError("the name ends in .gz, but the data is not gzip, or is damaged") from None

    def close(self) -> None:
        with contextlib.suppress(AttributeError):  # the file could not be opened
            self._file.close()
        super().close()
