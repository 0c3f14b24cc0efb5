"""The table of named models, and finding, loading and saving a model folder."""

import json
import os
import tempfile
from functools import cache
from pathlib import Path

from scenecap.captioning import verifier
from scenecap.errors import ModelError
from scenecap.files.checksums import checksum
from scenecap.models.checkpoint import read_config
from scenecap.models.detector import SHIPPED, Detector
from scenecap.models.family import Family
from scenecap.models.graph_family import Describer, GraphFamily
from scenecap.models.writer_config import ARCHITECTURE, WriterConfig, load_writer
from scenecap.models.writer_family import WriterFamily
from scenecap.runtime.downloads import hub_failure, hub_id
from scenecap.runtime.threads import import_torch
from scenecap.vision import localiser
from scenecap.vision.heads import GraphHeads
from scenecap.vlm.chat import Chat
from scenecap.vlm.smolvlm.adapter import Adapter

NAMED_MODELS = {name: SHIPPED / name for name in ("default", "fast", "sub-gc", "cgrl")}
_DESCRIBERS = ("pointer", "papers")
_FILES = (
    "config.json", "model.safetensors", "heads.json", "heads.safetensors",
    "reranking.json", "reranking.safetensors",
)  # fmt: skip
"""All that any family writes."""
_FOREIGN = "not a scenecap model; to have a vision-language model write, pass it as --writer"


def _any_config(folder: Path) -> dict[str, object]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder for one of `NAMED_MODELS`, a path, or a hub id "owner/name[@revision]"."""
    if isinstance(name, str) and name in NAMED_MODELS:
        return NAMED_MODELS[name]
    path = Path(name).expanduser()
    if path.is_dir():
        if "model_type" in _any_config(path):
            raise ModelError(f"{name}: {_FOREIGN}")
        return path
    if "://" in str(name):
        raise ModelError("a server's URL goes with --writer, not --model")
    if not (found := hub_id(name)):
        raise ModelError(f"{name}: no such model folder")
    from huggingface_hub import snapshot_download

    def fetch(*files: str) -> Path:
        try:
            return Path(snapshot_download(found[0], revision=found[1], allow_patterns=[*files]))
        except Exception as error:  # The hub client raises its HTTP library's errors as they are.
            raise ModelError(
                f"{name}: no such folder, and the hub did not supply it ({hub_failure(error)})"
            ) from error

    if "format_version" not in _any_config(fetch("config.json")):
        raise ModelError(f"{name}: {_FOREIGN}")
    return fetch("*.json", "*.safetensors")


def heads_folder(folder: Path) -> Path:
    """Where the heads of the model in `folder` are."""
    return SHIPPED if folder.resolve().parent == SHIPPED.resolve() else folder


def folder_digest(folder: Path) -> str:
    """A checksum of a model's own files."""
    files = []
    for part in ("config", "model", "heads", "reranking"):
        files += sorted((heads_folder(folder) if part == "heads" else folder).glob(f"{part}.*"))
    return checksum(map(Path.read_bytes, files))


def model_digest(folder: Path) -> str:
    """The same for two folders only if they caption alike. A writer's captions also depend on the
    localiser and the verifier, which come with scenecap."""
    if not is_writer(folder):
        return folder_digest(folder)
    shared = ((SHIPPED / name).read_bytes() for name in (localiser.FILE, verifier.FILE))
    return checksum([folder_digest(folder).encode(), *shared])


def is_writer(folder: Path) -> bool:
    return read_config(folder).get("architecture") == ARCHITECTURE


def load_describer(folder: Path, device: str = "cpu") -> Describer:
    """The model of a folder whose architecture reads only scene graphs."""
    architecture = read_config(folder).get("architecture")
    if not isinstance(architecture, str) or architecture not in _DESCRIBERS:
        raise ModelError(
            f"{folder}: its architecture is {architecture!r}, not {' or '.join(_DESCRIBERS)}"
        )
    import_torch(f"the model {folder.name if heads_folder(folder) == SHIPPED else folder}")
    from scenecap.models.papers.model import SubgraphDescriber
    from scenecap.models.pointer.model import PointerDescriber

    load = PointerDescriber.load if architecture == "pointer" else SubgraphDescriber.load
    return load(folder, GraphHeads.load(heads_folder(folder)), device)


def load_family(
    folder: Path,
    device: str = "cpu",
    threads: int = 0,
    cpu_photos: int = 1,
    chat: Chat | None = None,
) -> Family:
    """Any model folder. Nothing is downloaded until it starts.

    `threads=0` is the default count. On a CPU, the writer asks to be given `cpu_photos` at a
    time. A `chat` writes in its place.
    """
    if not is_writer(folder):
        if chat:
            raise ModelError("--writer needs the default model, which checks what it writes")
        return GraphFamily(load_describer(folder, device), device, threads)
    heads = GraphHeads.load(heads_folder(folder))
    return writer_family(*load_writer(folder), heads, device, threads, cpu_photos, chat)


def writer_family(
    config: WriterConfig,
    adapter: Adapter,
    heads: GraphHeads,
    device: str = "cpu",
    threads: int = 0,
    cpu_photos: int = 1,
    chat: Chat | None = None,
) -> WriterFamily:
    @cache
    def fast() -> Family:
        import_torch("captioning a graph")
        from scenecap.models.pointer.model import PointerDescriber

        describer = PointerDescriber.load(NAMED_MODELS["fast"], heads, device)
        return GraphFamily(describer, device, threads)

    return WriterFamily(config, adapter, Detector(heads, device, threads), fast, cpu_photos, chat)


def save_family(family: Family, folder: Path, overwrite: bool) -> None:
    if not overwrite and (taken := [name for name in _FILES if (folder / name).exists()]):
        raise ModelError(f"{folder}: already has a {taken[0]}; pass overwrite=True to replace it")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # All is written before anything is replaced, so a full disk cannot mix two models.
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as name:
            scratch = Path(name)
            family.save(scratch)
            for stale in _FILES:
                if not (scratch / stale).exists():
                    (folder / stale).unlink(missing_ok=True)
            for file in list(scratch.iterdir()):
                file.replace(folder / file.name)
    except OSError as error:
        raise ModelError(f"{folder}: cannot save the model: {error.strerror}") from error
