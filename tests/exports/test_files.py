"""A write that fails or is killed leaves the old files whole."""

import os
import signal
import subprocess
import sys

import pytest

import functree as ft
from tests.exports.samples import GOLDEN, chain, classifier

# The kernel stops the file at the limit, as a full disk does: with an error, or by killing.
EXPORT_WITHOUT_ROOM = """
import resource, signal, sys
import functree as ft
model, room, ending, *paths = ft.load(sys.argv[1]), *sys.argv[2:]
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if ending == "kill" else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(room),) * 2)
for path in paths:
    try:
        ft.export(model, path)
    except ft.FunctreeError as error:
        print(error)
"""


def export_without_room(room, ending, *paths):
    arguments = [GOLDEN / "v1-classifier.json", str(room), ending, *paths]
    command = [sys.executable, "-B", "-c", EXPORT_WITHOUT_ROOM, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_full_disk_leaves_every_format_as_it_was(tmp_path):
    paths = [tmp_path / f"m.{suffix}" for suffix in ("json", "msgpack", "py", "onnx", "c")]
    for path in paths:
        ft.export(chain(3), path)
    before = contents(tmp_path)
    assert export_without_room(500, "error", *paths).stdout.count("cannot write") == 5
    assert contents(tmp_path) == before


def test_a_kill_in_the_middle_of_a_write_leaves_the_old_file(tmp_path):
    ft.save(chain(3), path := tmp_path / "m.json")
    assert export_without_room(500, "kill", path).returncode == -signal.SIGXFSZ
    assert ft.load(path) == chain(3)


@pytest.mark.parametrize("blocked", ["m.c", "m.h"])
def test_neither_of_a_c_pair_is_replaced_unless_both_can_be(tmp_path, blocked):
    ft.export(chain(3), tmp_path / "m.c")
    (tmp_path / blocked).unlink()
    before = contents(tmp_path)
    (tmp_path / blocked).mkdir()
    with pytest.raises(ft.FunctreeError, match=f"cannot write .*{blocked}"):
        ft.export(classifier(), tmp_path / "m.c")
    (tmp_path / blocked).rmdir()
    assert contents(tmp_path) == before


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (real := tmp_path / "real.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(real)
    ft.save(classifier(), link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    assert ft.load(real) == classifier()


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    ft.save(classifier(), tmp_path / "m.json")
    assert os.stat(tmp_path / "m.json").st_mode == os.stat(tmp_path / "usual").st_mode


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent/m.py", {}, "cannot write .*m.py: No such file"),
        ("m.java", {}, "must be one of .json, .msgpack, .py, .*, .c, .h, not '.java'"),
        ("m.onnx", {"optimize": "size"}, "optimize= is for C, but .* is ONNX"),
    ],
)
def test_mistakes_are_named(tmp_path, name, options, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.export(classifier(), tmp_path / name, **options)


@pytest.mark.parametrize(
    ("name", "written"), [("m.c", "m.c m.h"), ("m.h", "m.h"), ("m.PY", "m.PY")]
)
def test_export_says_what_it_wrote(tmp_path, name, written):
    paths = ft.export(classifier(), tmp_path / name).paths
    assert sorted(paths) == sorted(tmp_path.iterdir()) == [tmp_path / n for n in written.split()]


def test_loading_and_exporting_import_neither_numba_nor_onnx(tmp_path):
    script = f"""
import sys, functree as ft
model = ft.load({str(GOLDEN / "v1-classifier.json")!r})
for name in ("m.msgpack", "m.py", "m.c"):
    ft.export(model, name)
assert not {{"numba", "onnx", "pandas", "pyarrow"}} & set(sys.modules)
ft.export(model, "m.onnx")
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
