"""How `evaluate` prints its tables, and where it writes them and its charts."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer


def _file_option(*flags: str, purpose: str, suffixes: Sequence[str]) -> Any:
    def check(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise typer.BadParameter(f"{path} must end in one of {', '.join(suffixes)}")
        return path

    return typer.Option(*flags, callback=check, help=f"{purpose} this file: {', '.join(suffixes)}.")


Chart = Annotated[Path | None, _file_option("--chart", purpose="Draw the chart in", suffixes=(".png", ".svg", ".pdf"))]
Output = Annotated[
    Path | None,
    _file_option("--output", "-o", purpose="Also write the table to", suffixes=(".csv", ".tsv", ".jsonl", ".parquet")),
]


def show(rows: Sequence[Any], output: Path | None, printed: Sequence[Any] | None = None) -> None:
    """Print the rows, or some of them, as a Markdown table. `output` gets them all."""
    import pyarrow as pa

    from fairslate.offline.run.output import write_tables

    if not rows:
        return
    records = [asdict(row) for row in printed or rows]
    names = [name for name in records[0] if any(record[name] is not None for record in records)]
    lines = [names, *([_cell(name, record[name]) for name in names] for record in records)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        typer.echo("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |")
    if len(records) < len(rows):
        typer.echo(f"{len(rows) - len(records):,} more rows are not shown; -o writes them all.", err=True)
    if output:
        write_tables([pa.Table.from_pylist([asdict(row) for row in rows])], output)


def show_further(name: str, rows: Sequence[Any], output: Path | None, printed: Sequence[Any] | None = None) -> None:
    """A command's further table is written beside its first: out.csv, then out-groups.csv."""
    if rows:
        typer.echo()
        show(rows, output and output.with_stem(f"{output.stem}-{name}"), printed)


def _cell(column: str, value: object) -> str:
    if value is None:
        return "none" if column == "alpha" else ""
    if isinstance(value, float):
        return format(value, "g" if column == "alpha" else ".2g" if column.rpartition("_")[2] == "p" else ".4f")
    text = str(value)
    return (text if text.isprintable() else repr(text)).replace("|", r"\|")
