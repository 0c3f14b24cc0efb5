"""The digest by which files, weights and data are recognised. Stored formats depend on it."""

import hashlib
from collections.abc import Iterable


def checksum(parts: Iterable[bytes], digits: int = 16) -> str:
    """The first hexadecimal digits of the SHA-256 of all the parts, one after another."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:digits]
