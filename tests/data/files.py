"""Files of each kind. IDX and ARFF are written from their descriptions."""

import io
import struct

import duckdb


def idx_bytes(values):
    return struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape) + values.tobytes()


def write_idx_pair(folder, images, labels):
    paths = folder / "train-images-idx3-ubyte", folder / "train-labels-idx1-ubyte"
    for path, values in zip(paths, (images, labels), strict=True):
        path.write_bytes(idx_bytes(values))
    return paths


def table_bytes(frame, kind, folder):
    """``frame`` as a csv, parquet, xlsx or arff file."""
    if kind == "parquet":
        duckdb.from_df(frame).write_parquet(str(folder / "made.parquet"))
        return (folder / "made.parquet").read_bytes()
    if kind == "xlsx":
        frame.to_excel(file := io.BytesIO(), index=False, engine="openpyxl")
        return file.getvalue()
    if kind == "csv":
        return frame.to_csv(index=False).encode()
    lines = ["% Made, for a test", "@RELATION made"]
    for name, column in frame.items():
        levels = ",".join(map(str, column.dropna().unique()))
        lines.append(
            f"@attribute {name} " + ("real" if column.dtype.kind in "if" else f"{{{levels}}}")
        )
    rows = frame.to_csv(index=False, header=False, na_rep="?")
    return "\n".join([*lines, "@data", rows]).encode()
