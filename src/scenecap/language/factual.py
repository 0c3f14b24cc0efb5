"""The notation of FACTUAL (Li et al. 2023), whose conventions the parser follows."""

import csv
import io
import re


def read_factual(table: str) -> list[tuple[str, list[tuple[str, ...]]]]:
    """Each caption of a FACTUAL CSV text, with its facts.

    A fact is (object,), (object, attribute) or (subject, predicate, object).
    """
    rows = []
    for row in csv.DictReader(io.StringIO(table)):
        groups = re.findall(r"\(([^()]*)\)", row["scene_graph"].lower())
        facts = [tuple(" ".join(part.split()) for part in group.split(",")) for group in groups]
        rows.append((row["caption"], [f[::2] if f[1:2] == ("is",) else f for f in facts]))
    return rows
