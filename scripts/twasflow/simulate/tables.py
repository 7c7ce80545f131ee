"""Writing a study's text files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from twasflow.io.store import atomic


def write_table(path: Path, table: pd.DataFrame) -> None:
    columns = pa.Table.from_pandas(table, preserve_index=False)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with atomic(path) as partial, partial.open("wb") as stream:
        stream.write(("\t".join(table.columns) + "\n").encode())
        pyarrow.csv.write_csv(columns, stream, options)
