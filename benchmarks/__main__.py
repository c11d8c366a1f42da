"""Usage: python -m benchmarks [--quick] [topic ...]"""

import argparse
import importlib
import platform
import warnings

from tests.warm import warm_up

TOPICS = [
    "cart",
    "constrained",
    "large",
    "c45",
    "tuning",
    "accuracy",
    "lookahead",
    "forests",
    "predicting",
    "boosted",
    "importing",
    "proofs",
    "workflow",
    "exports",
    "files",
    "command",
    "showing",
    "embedded",
]
# These take many minutes each, and run only when named.
SLOW_TOPICS = ["budget", "embedded_boosted", "optimal", "scaling", "cluster"]

parser = argparse.ArgumentParser(description="Time functree beside its peers, as Markdown tables.")
parser.add_argument("topics", nargs="*", metavar="topic", help=", ".join(TOPICS + SLOW_TOPICS))
parser.add_argument("--quick", action="store_true", help="smaller inputs")
arguments = parser.parse_args()

warnings.simplefilter("ignore")
warm_up()
print(f"Python {platform.python_version()} on {platform.machine()}")
for topic in arguments.topics or TOPICS:
    importlib.import_module(f"benchmarks.{topic}").run(arguments.quick)
