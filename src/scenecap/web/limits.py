"""What bounds the server's memory, disk and waiting."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 32_000_000
    upload_seconds: float = 120
    megapixels: float = 64
    queue: int = 16
    """Requests that are being received, waiting for the model or being answered."""
    photos: int = 32
    """Photos kept for further questions."""
    kept_bytes: int = 64_000_000
    """What those photos may take together."""
