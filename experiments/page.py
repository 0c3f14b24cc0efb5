"""Reports → the results as data → the docs page."""

import json
import math
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from experiments.claims import SEEDS, metric_of, rounded, tested
from scenecap.evaluation.report import Report

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "experiments.md"
_HEADINGS = {
    "bleu1": "BLEU-1", "bleu4": "BLEU-4", "cider": "CIDEr", "rouge_l": "ROUGE-L",
    "distinct": "Distinct", "novel_share": "Novel", "mbleu4": "mBLEU-4", "div1": "1-gram",
    "div2": "2-gram", "f1_all": "F1_all", "f1_loc": "F1_loc", "boxes_right": "Boxes right",
    "noun_iou": "Noun IoU", "grd": "GRD", "att": "ATT", "chair_i": "CHAIR_i", "chair_s": "CHAIR_s",
    "object_recall": "Object recall", "caption_length": "Words",
}  # fmt: skip


def load() -> dict[str, Any]:
    return json.loads((HERE / "results.json").read_bytes())


def save(results: Mapping[str, Any]) -> None:
    (HERE / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    PAGE.write_text(render(results), "utf-8")


def updated(results: Mapping[str, Any], reports: Mapping[str, Report]) -> dict[str, Any]:
    """With these reports' scores, and the claims that they test, in place of the earlier ones."""
    scores = {
        name: {metric: rounded(estimate) for metric, estimate in report.intervals().items()}
        for name, report in reports.items()
    }
    claims = {(c["claim"], c["metric"]): c for c in [*results["claims"], *tested(reports)]}
    return {**results, "claims": [*claims.values()], "scores": results["scores"] | scores}


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def _interval(found: Mapping[str, float], sign: str = "") -> str:
    return "{value:{s}.1f} ({low:{s}.1f}, {high:{s}.1f})".format(**found, s=sign)


def _cell(ours: Mapping[str, float] | None, published: float) -> str:
    return (_interval(ours) if ours else "–") + (
        "" if math.isnan(published) else f"<br>*{published:g}*"
    )


def _control(rows: Mapping[str, Sequence[Mapping[str, float]]]) -> str:
    columns = {
        "hallucinated": "Hallucinated",
        "recalled": "Recalled",
        "aligned": "Aligned",
        "found": "Sub-graph found",
    }
    cells = [
        [name, *(", ".join(f"{s[c]:.0f}" for s in seeds if c in s) or "–" for c in columns)]
        for name, seeds in rows.items()
    ]
    return _table(["", *columns.values()], cells)


def _vectors(rows: Mapping[str, Mapping[str, float]]) -> str:
    columns = {
        "own": ("Distance to own captions", ".2f"),
        "other": ("To another photo's", ".2f"),
        "found": ("Photo found, %", ".1f"),
        "variance": ("Variance", ".2f"),
        "nodes": ("Node accuracy, %", ".0f"),
        "edges": ("Edge accuracy, %", ".0f"),
    }
    cells = [
        [name, *(format(row[column], style) for column, (_, style) in columns.items())]
        for name, row in rows.items()
    ]
    return _table(["", *(heading for heading, _ in columns.values())], cells)


def _interventions(rows: Mapping[str, Mapping[str, Any]]) -> str:
    (name, first), *others = rows.items()
    cells = [[name, "–", *(f"{value:.1f}" for value in first["scores"].values())]]
    for name, row in others:
        differences = (_interval(found, "+") for found in row["differences"].values())
        cells.append([name, f"{row['changed']:.0f}", *differences])
    return _table(["", "Captions changed, %", *map(_HEADINGS.get, first["scores"])], cells)


def render(results: Mapping[str, Any]) -> str:
    claims = [
        [
            claim["claim"],
            _HEADINGS[claim["metric"]],
            "–" if claim["paper"] is None else f"{claim['paper']:+.1f}",
            _interval(claim, "+"),
            claim["verdict"],
        ]
        for claim in results["claims"]
    ]
    seeds = [
        [
            claim["claim"],
            _HEADINGS[claim["metric"]],
            *(", ".join(f"{value:.1f}" for value in side) for side in claim["seeds"]["values"]),
            _interval(claim["seeds"], "+"),
        ]
        for claim in results["claims"]
        if "seeds" in claim
    ]
    tables = []
    for table in tomllib.loads((HERE / "tables.toml").read_text("utf-8"))["table"]:
        opening = f"### {table['title']}\n\n{table['note']}\n\n"
        if any(name not in results["scores"] for _, name, _ in table["rows"]):
            tables.append(f"{opening}**These rows have not been run.**")
            continue
        rows = [
            [
                label,
                *(
                    _cell(metric_of(results["scores"][name], m), p)
                    for m, p in zip(table["columns"], paper, strict=True)
                ),
            ]
            for label, name, paper in table["rows"]
        ]
        body = _table(["", *(_HEADINGS[metric] for metric in table["columns"])], rows)
        tables.append(opening + body)
    validation = [
        [name, *("{cider:.1f} (epoch {epoch})".format(**run) for run in runs)]
        for name, runs in results["validation"].items()
    ]
    alignment = [
        [name, *(f"{value:.2f}" for value in row.values())]
        for name, row in results["alignment"].items()
    ]
    return (
        (HERE / "page.md")
        .read_text("utf-8")
        .format(
            control=_control(results["control"]),
            photos=results["mechanism"]["photos"],
            vectors=_vectors(results["mechanism"]["vectors"]),
            interventions=_interventions(results["mechanism"]["decoder"]),
            likeness=results["mechanism"]["likeness"],
            claims=_table(["Claim", "Metric", "Paper's difference", "Ours", "Verdict"], claims),
            seeds=_table(["Claim", "Metric", "With", "Without", "Difference"], seeds),
            validation=_table(["", *(f"Seed {seed}" for seed in range(SEEDS))], validation),
            tables="\n\n".join(tables),
            alignment=_table(
                ["Last epoch", "Node accuracy", "Edge accuracy", "Domain distance"], alignment
            ),
        )
    )
