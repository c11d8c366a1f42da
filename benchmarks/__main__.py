"""Usage: python -m benchmarks [--quick] [topic ...]"""

import argparse
import importlib
import platform
import warnings

import functree as ft

TOPICS = [
    "cart",
    "large",
    "c45",
    "tuning",
    "accuracy",
    "forests",
    "predicting",
    "exports",
    "files",
    "command",
    "showing",
    "embedded",
]

parser = argparse.ArgumentParser(description="Time functree beside its peers, as Markdown tables.")
parser.add_argument("topics", nargs="*", metavar="topic", help=", ".join(TOPICS))
parser.add_argument("--quick", action="store_true", help="smaller inputs: about two minutes")
arguments = parser.parse_args()

warnings.simplefilter("ignore")
ft.fit(
    {"x": [0.5, 1.5] * 9, "c": list("abc") * 6}, list("aab") * 6, ft.Forest(ft.C45(), trees=2)
)  # loads every kernel
print(f"Python {platform.python_version()} on {platform.machine()}")
for topic in arguments.topics or TOPICS:
    importlib.import_module(f"benchmarks.{topic}").run(arguments.quick)
