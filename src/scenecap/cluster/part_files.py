"""A part's records as JSON Lines or Parquet. The file appears whole or not at all."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, get_args, get_origin, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

from scenecap.errors import DataError
from scenecap.files.writing import replacing
from scenecap.results import Result

FORMAT_VERSION = 1
Record: TypeAlias = dict[str, Any]
_ROW_GROUP = 2048
_PLAIN = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def _arrow_type(hint: Any) -> pa.DataType:
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        return pa.struct({field.name: _arrow_type(hints[field.name]) for field in fields(hint)})
    if get_origin(hint) is None:
        return _PLAIN[hint]
    inner = _arrow_type(get_args(hint)[0])  # Of a tuple, a list, or of "X | None".
    return pa.list_(inner) if get_origin(hint) in (tuple, list) else inner


def _schema(features: bool) -> pa.Schema:
    """A fixed schema: an inferred one would differ for a part that holds only failures."""
    columns = [("path", pa.string()), ("key", pa.string())] if features else _arrow_type(Result)
    version = {"scenecap_format_version": str(FORMAT_VERSION)}
    return pa.schema([*columns, ("error", pa.string())], version)


def escaped(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, which Parquet cannot hold."""
    return name.encode(errors="backslashreplace").decode()


def _in_utf8(record: Record) -> Record:
    return record | {name: escaped(record[name]) for name in record.keys() & {"path", "error"}}


def part_path(out: Path, number: int, file_format: str) -> Path:
    return out / f"part-{number:06d}.{file_format}"


def write_part(path: Path, records: Iterable[Record], features: bool) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix == ".parquet":
            schema, rows = _schema(features), map(_in_utf8, records)
            with pq.ParquetWriter(file, schema) as writer:
                while group := list(islice(rows, _ROW_GROUP)):
                    writer.write_table(pa.Table.from_pylist(group, schema))
        else:
            file.writelines(f"{json.dumps(record)}\n".encode() for record in records)
        # The name marks the part as done, so it must not outlive the content in a power cut.
        file.flush()
        os.fsync(file.fileno())


def read_part(path: Path, columns: list[str] | None = None) -> Iterator[Record]:
    """The records that `write_part` was given. `columns` names the fields that are needed."""
    try:
        with path.open("rb") as file:
            if path.suffix == ".parquet":
                batches = pq.ParquetFile(file).iter_batches(_ROW_GROUP, columns=columns)
                rows = (row for batch in batches for row in batch.to_pylist())
            else:
                rows = (json.loads(line) for line in file)
            row = None
            for row in rows:
                yield {"path": row["path"]} | {k: v for k, v in row.items() if v is not None}
        if row is None:
            raise ValueError("empty")
    except (ValueError, TypeError, KeyError, pa.ArrowException) as error:
        raise DataError(f"{path}: damaged; delete it, and --resume makes it again") from error


def count_records(path: Path) -> tuple[Counter[tuple[str, ...]], list[str]]:
    """How many of a part's results have each `review`, and the `escaped` paths of its errors."""
    reviews, failed = Counter[tuple[str, ...]](), []
    for record in read_part(path, ["path", "error", "review"]):
        if "error" in record:
            failed.append(escaped(record["path"]))
        else:
            reviews[tuple(record.get("review", ()))] += 1
    return reviews, failed
