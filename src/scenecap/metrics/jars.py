"""METEOR 1.5 and SPICE, by running the official Java programs that pycocoevalcap ships."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from scenecap.errors import ScenecapError
from scenecap.metrics.sentences import Tokens, tokenize_corpus
from scenecap.metrics.tally import Tally, divide

# METEOR 1.5's English parameters, and the weights of exact, stem, synonym and paraphrase matches.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGES = np.array([1.0, 0.6, 0.8, 0.6])
_CORENLP = ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar")


class ScorerUnavailableError(ScenecapError):
    """An official Java scorer is not installed, or failed."""


def _java_command(metric: str, jar: str, memory: str) -> tuple[list[str], Path]:
    """The command that starts a jar, and the folder that it lies in."""
    package = find_spec("pycocoevalcap")
    if package is None or not package.submodule_search_locations:
        raise ScorerUnavailableError(f"{metric} needs its jar: pip install 'scenecap[jars]'")
    if (java := shutil.which("java")) is None:
        raise ScorerUnavailableError(
            f"{metric} needs `java` on the PATH: install a Java runtime, such as default-jre"
        )
    path = Path(next(iter(package.submodule_search_locations))) / jar
    return [java, f"-Xmx{memory}", "-Dfile.encoding=UTF-8", "-jar", str(path)], path.parent


def _meteor_formula(sums: np.ndarray) -> np.ndarray:
    """METEOR from the jar's 23 statistics, whose pairs are (candidate, reference).

    They are lengths, function words, each stage's matched content and function words, the number
    of chunks, and matched words.
    """
    lengths, function, chunks = sums[:, :2], sums[:, 2:4], sums[:, 20]
    matches = np.einsum(
        "bskp,s,k->bp", sums[:, 4:20].reshape(-1, 4, 2, 2), _STAGES, [_DELTA, 1 - _DELTA]
    )
    p, r = divide(matches, _DELTA * (lengths - function) + (1 - _DELTA) * function, 0).T
    fragmentation = divide(chunks, sums[:, 21:23].mean(1), 0)
    penalty = _GAMMA * fragmentation**_BETA
    return np.asarray(100 * divide(p * r, _ALPHA * p + (1 - _ALPHA) * r, 0) * (1 - penalty))


def meteor_tally(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Tally:
    """The jar aligns; its final formula is repeated here for resampling and checked against it."""
    command, folder = _java_command("METEOR", "meteor/meteor-1.5.jar", "2G")
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*command, "-", "-", "-stdio", "-l", "en", "-norm"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
        ) as jar,
    ):
        assert jar.stdin and jar.stdout
        try:
            lines = []
            for candidate, group in zip(candidates, references, strict=True):
                # The jar drops an empty last field, and would score a reference in its place.
                fields = ["SCORE", *map(" ".join, group), " ".join(candidate) + " "]
                print(" ||| ".join(fields), file=jar.stdin, flush=True)
                lines.append(jar.stdout.readline().strip())
            official = float(jar.communicate(" ||| ".join(["EVAL", *lines]) + "\n")[0].split()[-1])
            counts = np.array([line.split() for line in lines], float).reshape(len(lines), 23)
        except (OSError, ValueError, IndexError) as error:
            jar.kill()
            with suppress(OSError):
                jar.stdin.close()
            log.seek(0)
            cause = log.read().decode(errors="replace").strip()[:300] or error
            raise ScorerUnavailableError(f"METEOR's jar failed: {cause}") from error
    # A caption that matches a reference from end to end in one chunk is not fragmented.
    counts[(counts[:, :2] == counts[:, 21:23]).all(1) & (counts[:, 20] == 1), 20] = 0
    tally = Tally(counts, _meteor_formula)
    if abs(tally.value - 100 * official) > 1e-6:
        raise ScorerUnavailableError(f"the jar in {folder} does not score as METEOR 1.5 does")
    return tally


def spice_tally(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Tally:
    command, folder = _java_command("SPICE", "spice/spice-1.0.jar", "8G")
    if not all((folder / "lib" / name).exists() for name in _CORENLP):
        raise ScorerUnavailableError(
            f"SPICE needs {' and '.join(_CORENLP)} in {folder / 'lib'}; download them with: "
            "python -m pycocoevalcap.spice.get_stanford_models"
        )
    items = [
        {"image_id": index, "test": " ".join(candidate), "refs": [" ".join(r) for r in group]}
        for index, (candidate, group) in enumerate(zip(candidates, references, strict=True))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "in.json"), Path(scratch, "out.json")
        source.write_text(json.dumps(items))
        arguments = [str(source), "-out", str(target), "-silent"]
        run = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, check=False)
        if run.returncode or not target.exists():
            cause = run.stderr.decode(errors="replace").strip()[-300:]
            raise ScorerUnavailableError(f"SPICE's jar failed (it was built for Java 8): {cause}")
        scores = {item["image_id"]: item["scores"] for item in json.loads(target.read_bytes())}
    return Tally.mean([scores[index]["All"]["f"] or 0 for index in range(len(items))], 100)


def meteor(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """METEOR × 100 of raw captions, from statistics added up over the corpus."""
    return meteor_tally(*tokenize_corpus(candidates, references)).value


def spice(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """SPICE × 100 of raw captions: the mean over photos of the F1 of their tuples."""
    return spice_tally(*tokenize_corpus(candidates, references)).value
