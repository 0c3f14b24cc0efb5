"""A report as a plain table, as one flat JSON object, and as a record per photo."""

import json
from collections.abc import Iterator, Mapping

from scenecap.evaluation.bootstrap import Difference, Estimate
from scenecap.evaluation.report import Report

FORMAT_VERSION = 1


def flat_scores(
    report: Report, intervals: Mapping[str, Estimate], differences: Mapping[str, Difference]
) -> dict[str, float | str]:
    flat: dict[str, float | str] = {}
    for name, value in report.scores.items():
        flat[name] = value
        if interval := intervals.get(name):
            flat |= {f"{name}_low": interval.low, f"{name}_high": interval.high}
        if gap := differences.get(name):
            flat |= {f"{name}_other": value - gap.value, f"{name}_diff": gap.value}
            flat |= {f"{name}_diff_low": gap.low, f"{name}_diff_high": gap.high, f"{name}_p": gap.p}
    flat["photos"] = len(report.photos)
    flat |= {kind: len(names) for kind, names in report.unmatched.items()}
    return flat | {"signature": report.signature}


def score_table(
    report: Report, intervals: Mapping[str, Estimate], differences: Mapping[str, Difference]
) -> str:
    header = ["metric", "score"] + ["95% interval"] * bool(intervals)
    rows = [header + ["other", "difference", "95% interval", "p"] * bool(differences)]
    for name, value in report.scores.items():
        row = [name, f"{value:.2f}"]
        if interval := intervals.get(name):
            row.append(f"{interval.low:.2f} to {interval.high:.2f}")
        if gap := differences.get(name):
            row += [f"{value - gap.value:.2f}", f"{gap.value:+.2f}"]
            row += [f"{gap.low:+.2f} to {gap.high:+.2f}", f"{gap.p:.3f}"]
        rows.append(row + [""] * (len(rows[0]) - len(row)))
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]).rstrip() for r in rows)
    return "\n".join([*lines, "", report.signature])


def photo_records(report: Report) -> Iterator[str]:
    """A JSON line for every scored photo, then one for every name that was not matched."""
    records: list[dict[str, object]] = [
        {"image_id": photo, **scores} for photo, scores in report.per_photo().items()
    ]
    for kind, names in report.unmatched.items():
        records += ({"image_id": name, "unmatched": kind} for name in names)
    return (json.dumps({"format_version": FORMAT_VERSION, **record}) for record in records)
