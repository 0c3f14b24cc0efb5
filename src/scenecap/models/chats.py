"""What `--writer` names: a server's URL, or a model for transformers to run."""

import os
from pathlib import Path

from scenecap.errors import ModelError
from scenecap.runtime.devices import find_device
from scenecap.runtime.downloads import hub_id
from scenecap.runtime.threads import import_torch
from scenecap.vlm.chat import Chat


def find_chat(
    writer: str | os.PathLike[str] | None = None,
    writer_model: str | None = None,
    device: str = "cpu",
) -> Chat | None:
    """None without a `writer`. Each kind imports its own library, and no weights are loaded yet."""
    if isinstance(writer, str) and "://" in writer:
        from scenecap.vlm.openai import OpenAiChat

        return OpenAiChat(writer, writer_model)
    if writer_model is not None:
        raise ModelError("--writer-model needs a URL as --writer, like http://localhost:11434/v1")
    if writer is None:
        return None
    folder = Path(writer).expanduser()
    found = (str(folder.resolve()), None) if writer and folder.is_dir() else hub_id(writer)
    if not found:
        raise ModelError(f"the writer '{writer}' is no folder, OWNER/NAME or http(s):// URL")
    import_torch("a writer that is not a URL", "transformers")
    from scenecap.vlm.transformers import TransformersChat

    return TransformersChat(found[0], find_device(device), found[1])
