"""Handing tables to Weka."""

import os
from pathlib import Path

import pandas as pd

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


def write_arff(path, X, y):
    """Text columns become nominal, with their values sorted as ours are."""
    lines, coded = ["@relation table"], {}
    for name, column in X.assign(target=y).items():
        if pd.api.types.is_numeric_dtype(column):
            lines.append(f"@attribute '{name}' numeric")
            coded[name] = column
        else:
            codes = {value: f"v{i}" for i, value in enumerate(sorted(column.dropna().unique()))}
            lines.append(f"@attribute '{name}' {{{','.join(codes.values())}}}")
            coded[name] = column.map(codes)
    rows = pd.DataFrame(coded).to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*lines, "@data", rows]))
    return path
