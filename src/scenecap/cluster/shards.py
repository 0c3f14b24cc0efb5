"""The photos in a tar archive, read from front to back."""

import lzma
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Self

from scenecap.datasets.folders import is_photo_name
from scenecap.errors import PhotoError
from scenecap.photos.finding import is_hidden

SHARD_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class _CheckedHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # The true end. The class is not public.
                raise
            raise tarfile.ReadError(str(error)) from error


def _is_photo(member: tarfile.TarInfo) -> bool:
    hidden = any(is_hidden(part) and part != ".." for part in PurePosixPath(member.name).parts)
    return is_photo_name(member.name) and not hidden and not member.isdir()


def shard_photos(shard: str) -> Iterator[tuple[str, bytes | PhotoError]]:
    """Each photo as SHARD/MEMBER with its bytes. What is wrong with the shard itself comes last."""
    photos = 0
    try:
        with tarfile.open(shard, "r|*", tarinfo=_CheckedHeader) as archive:
            for member in filter(_is_photo, archive):
                name = f"{shard}/{PurePosixPath(member.name)}"
                if member.isfile() and (file := archive.extractfile(member)):
                    yield name, file.read()
                else:
                    yield name, PhotoError(f"{name}: a link; pack the shard with files only")
                photos += 1
    except (OSError, EOFError, tarfile.TarError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"cut off or damaged after {photos} photos"
        yield shard, PhotoError(f"{shard}: {cause.lower()}")
        return
    if not photos:
        yield shard, PhotoError(f"{shard}: found no photos in this archive")
