"""Files past a limit are refused within a second, and small files stay small in memory."""

import json
import subprocess
import sys

import msgpack
import pytest

from functree import limits
from tests.exports.samples import GOLDEN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")

LOAD_UNDER_A_CAP = """
import resource, sys, time
import functree as ft
ft.load
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400_000_000,) * 2)
start = time.process_time()
try:
    print(ft.predict_one(ft.load(sys.argv[1]), [0]))
except ft.FunctreeError as error:
    print(error)
print(time.process_time() - start)
"""


def capped_load(path):
    command = [sys.executable, "-c", LOAD_UNDER_A_CAP, path]
    outcome, seconds = subprocess.check_output(command, text=True).splitlines()
    path.unlink()
    assert float(seconds) < 1
    return outcome


def golden():
    return json.loads((GOLDEN / "v1-classifier.json").read_text())


def test_too_many_bytes(tmp_path):
    with (path := tmp_path / "m.json").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "bytes is more than the limit" in capped_load(path)


def test_too_many_nodes_in_json(tmp_path):
    (path := tmp_path / "m.json").write_bytes(b'{"trees":[{"kind":[' + b"0," * limits.NODES + b"0]")
    assert "50,000,001 nodes is more than the limit" in capped_load(path)


def test_too_many_nodes_in_msgpack(tmp_path):
    size = limits.NODES + 1
    (path := tmp_path / "m.msgpack").write_bytes(b"\xdd" + size.to_bytes(4) + bytes(size))
    assert "50000001 exceeds" in capped_load(path)


def test_lists_that_claim_more_entries_than_the_file_has(tmp_path):
    claim = b"\xdd" + (10**6).to_bytes(4)
    (path := tmp_path / "m.msgpack").write_bytes(claim * 1000 + bytes(10**6))
    assert "cut short" in capped_load(path)


@pytest.mark.parametrize("what", ["trees", "classes", "features", "categories"])
def test_too_many_parts(tmp_path, what):
    document = golden()
    schema = document["schema"]
    holder = {"trees": document, "categories": schema["features"][1]}.get(what, schema)
    holder[what] = [f"{n:07}" for n in range(getattr(limits, what.upper()) + 1)]
    (path := tmp_path / "m.json").write_text(json.dumps(document))
    assert f"{what} is more than the limit" in capped_load(path)


def test_many_nodes_of_many_classes_are_not_spread_into_a_dense_table(tmp_path):
    document, size = golden(), 30_001  # a gigabyte as nodes by classes
    document["schema"]["features"][1:] = []
    document["schema"]["classes"] = [f"{n:04}" for n in range(limits.CLASSES)]
    ones, split = [1] * size, [1, 0] * (size // 2) + [0]
    document["trees"][0] = dict.fromkeys(document["trees"][0], [0] * size) | {
        "kind": split,
        "arity": [2 * kind for kind in split],
        "share_count": ones,
        "share": ones,
        "operand": [],
        "operand_branch": [],
    }
    (path := tmp_path / "m.msgpack").write_bytes(msgpack.packb(document))
    assert capped_load(path) == "0000"
