"""Finding the programs and data that some tests need."""

import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PENGUINS = ROOT / "examples" / "penguins.csv"

CLASSIFICATION_SETS = [
    "weather-nominal",
    "weather-numeric",
    "contact-lenses",
    "labor",
    "iris",
    "wine",
    "vote",
    "wdbc",
    "soybean",
    "credit-g",
    "hypothyroid",
    "mushroom",
    "adult",
    "letter",
]
REGRESSION_SETS = ["auto-mpg", "abalone"]


def tool(name):
    """The path of a program, or a skip if it is not installed."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def reference_path(name):
    folder = os.environ.get("FUNCTREE_REFERENCE_DATA")
    if not folder:
        pytest.skip("FUNCTREE_REFERENCE_DATA is not set")
    return Path(folder) / name


def reference_json(name):
    return json.loads(reference_path(name).read_text())


def reference_set(name):
    """A reference table as a frame and its target, typed as the peers saw it."""
    import pandas as pd

    about = reference_json("index.json")[name]
    text = about["categorical"] + [about["target"]] * (about["task"] == "classification")
    frame = pd.read_csv(
        reference_path(about["file"]),
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
    )
    return frame.drop(columns=about["target"]), frame[about["target"]]
