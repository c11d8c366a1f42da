"""Usage: python -m benchmarks [--quick] [topic ...]"""

import argparse
import importlib
import platform
import warnings

from tests.warm import warm_up

TOPICS = [
    "cart",
    "large",
    "c45",
    "tuning",
    "accuracy",
    "forests",
    "predicting",
    "workflow",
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
warm_up()
print(f"Python {platform.python_version()} on {platform.machine()}")
for topic in arguments.topics or TOPICS:
    importlib.import_module(f"benchmarks.{topic}").run(arguments.quick)
