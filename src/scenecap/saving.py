"""Write a loaded model as a folder that `from_pretrained` reads."""

import tempfile
from pathlib import Path

from scenecap.describing.describer import Describer
from scenecap.describing.pointer import PointerDescriber
from scenecap.describing.subgraphs import SubgraphDescriber
from scenecap.errors import ModelError

_FILES = (
    "config.json", "model.safetensors", "heads.json", "heads.safetensors",
    "reranking.json", "reranking.safetensors",
)  # fmt: skip


def save_describer(describer: Describer, folder: Path, overwrite: bool) -> None:
    assert isinstance(describer, PointerDescriber | SubgraphDescriber)
    if not overwrite and (taken := [name for name in _FILES if (folder / name).exists()]):
        raise ModelError(f"{folder}: already has a {taken[0]}; pass overwrite=True to replace it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # All is written before anything is replaced, so a full disk cannot mix two models.
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as name:
            scratch = Path(name)
            describer.heads.save(scratch)
            describer.checkpoint.save(scratch)
            if isinstance(describer, SubgraphDescriber) and describer.reranker:
                describer.reranker.save(scratch)
            for stale in _FILES:
                if not (scratch / stale).exists():
                    (folder / stale).unlink(missing_ok=True)
            for file in list(scratch.iterdir()):
                file.replace(folder / file.name)
    except OSError as error:
        raise ModelError(f"{folder}: cannot save the model: {error.strerror}") from error
