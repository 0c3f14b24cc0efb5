"""Reports → the results as data → the docs page."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scenecap.evaluation.bootstrap import Difference, differences
from scenecap.evaluation.report import Report

HERE = Path(__file__).parent
FORMAT_VERSION = 1
_HEADINGS = {
    "bleu1": "BLEU-1", "bleu4": "BLEU-4", "cider": "CIDEr", "rouge_l": "ROUGE-L",
    "distinct": "Distinct", "novel_share": "Novel", "mbleu4": "mBLEU-4", "div1": "1-gram",
    "div2": "2-gram", "f1_all": "F1_all", "f1_loc": "F1_loc", "boxes_right": "Boxes right",
    "noun_iou": "Noun IoU", "grd": "GRD", "att": "ATT", "chair_i": "CHAIR_i", "chair_s": "CHAIR_s",
    "object_recall": "Object recall", "caption_length": "Words",
}  # fmt: skip


def _settings(name: str) -> dict[str, Any]:
    return tomllib.loads((HERE / name).read_text("utf-8"))


def _metric(scores: Mapping[str, Any], name: str) -> Any:
    """The oracle's report has its scores under names of their own."""
    return scores.get(name, scores.get(f"oracle_{name}"))


def _rounded(estimate: Any) -> dict[str, float]:
    return {name: round(value, 3) for name, value in asdict(estimate).items()}


def verdict(found: Difference, published: float) -> str:
    """Whether the paired 95% interval lies on the paper's side of zero."""
    if found.low <= 0 <= found.high:
        return "within the noise"
    return "held" if (found.value > 0) == (published > 0) else "did not hold"


def collect(reports: Mapping[str, Report]) -> dict[str, Any]:
    claims = []
    for words, metric, first, second, published in _settings("claims.toml")["claims"]:
        pair = _metric(reports[first].tallies, metric), _metric(reports[second].tallies, metric)
        (found,) = differences([pair])
        claim = {"claim": words, "metric": metric, "first": first, "second": second}
        claim["paper"] = published if math.isfinite(published) else None
        claims.append(claim | _rounded(found) | {"verdict": verdict(found, published)})
    scores = {
        name: {metric: _rounded(estimate) for metric, estimate in report.intervals().items()}
        for name, report in reports.items()
    }
    return {"format_version": FORMAT_VERSION, "claims": claims, "scores": scores}


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def _interval(found: Mapping[str, float], sign: str = "") -> str:
    return "{value:{s}.1f} ({low:{s}.1f}, {high:{s}.1f})".format(**found, s=sign)


def _cell(ours: Mapping[str, float] | None, published: float) -> str:
    return (_interval(ours) if ours else "–") + (
        "" if math.isnan(published) else f"<br>*{published:g}*"
    )


def render(results: Mapping[str, Any]) -> str:
    oracles = _settings("claims.toml")["oracles"]
    claims = [
        [
            claim["claim"],
            _HEADINGS[claim["metric"]],
            "–" if claim["paper"] is None else f"{claim['paper']:+.1f}",
            _interval(claim, "+"),
            "an upper bound" if claim["first"] in oracles else claim["verdict"],
        ]
        for claim in results["claims"]
    ]
    tables = []
    for table in _settings("tables.toml")["table"]:
        rows = [
            [
                label,
                *(
                    _cell(_metric(results["scores"][name], m), p)
                    for m, p in zip(table["columns"], paper, strict=True)
                ),
            ]
            for label, name, paper in table["rows"]
        ]
        body = _table(["", *(_HEADINGS[metric] for metric in table["columns"])], rows)
        tables.append(f"### {table['title']}\n\n{table['note']}\n\n{body}")
    alignment = [
        [name, *(f"{value:.2f}" for value in row.values())]
        for name, row in results["alignment"].items()
    ]
    return (
        (HERE / "page.md")
        .read_text("utf-8")
        .format(
            claims=_table(["Claim", "Metric", "Paper's difference", "Ours", "Verdict"], claims),
            tables="\n\n".join(tables),
            alignment=_table(
                ["Last epoch", "Node accuracy", "Edge accuracy", "Domain distance"], alignment
            ),
        )
    )
