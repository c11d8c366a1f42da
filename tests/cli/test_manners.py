"""How the command behaves as a whole: errors, streams, and what it leaves alone."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from functree.cli.parser import COMMANDS, command_parser
from tests.support import ROOT

COMMAND = [sys.executable, "-m", "functree"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit data.csv -t specis", "did you mean 'species'?"),
        ("fit data.csv", "--target: choose from 'species', 'island'"),
        ("fit data.csv --target case=1", "there is no column 'case=1'"),
        ("fit absent.csv -t y", "cannot read absent.csv: No such file"),
        ("fit . -t y", "Is a directory"),
        ("fit data.csv -t species --max-dept 2", "did you mean '--max-depth'?"),
        ("fit data.csv -t species --max-depth -1", "--max-depth: invalid count"),
        ("fit data.csv -t species --bins 3", "--learner cart takes no --bins"),
        ("fit data.csv -t species --learner auto --max-depth 3", "takes no --max-depth"),
        ("fit data.csv -t species --alpha 1 --prune none", "--alpha is for"),
        ("fit data.csv -t species --weights sex", "weights must be numbers"),
        ("fit data.csv -t species --encoding klingon", "no encoding 'klingon'"),
        ("fit data.csv -t species -o m.c", "functree export"),
        ("fit data.csv -t species -o absent/m.json", "no folder absent"),
        ("fit bare.csv -t x2", "say --no-header if"),
        ("fit cases.csv -t y", "say --case merge if these are one category, or --case keep"),
        ("predict model.json cases.csv", "needs a column 'island'"),
        ("predict data.csv model.json", "cannot load data.csv"),
        ("explain model.json data.csv --row 345", "rows 1 to 344"),
        ("explain model.json iland=Dream", "did you mean 'island'?"),
        ("explain model.json island=\udcff", "must be valid Unicode"),
        ("verify model.json .", "suffix"),
        ("export model.json -o m.onnx --optimize speed", "--optimize is for C"),
        ("export model.json -o m.c --inputs int16", "bill_"),
        ("prune model.json -o small.json", "say how to prune"),
        ("show model.json -o tree.png", "--format"),
        ("grow data.csv", "invalid choice"),
    ],
)
def test_a_mistake_is_one_line(functree, line, message):
    Path("bare.csv").write_text("1,2,a\n3,4,b\n")
    Path("cases.csv").write_text("x,y\n1,Yes\n2,yes\n")
    outcome = functree(line, status=2)
    (error,) = outcome.err.splitlines()
    assert message in error
    assert outcome.out == ""


@pytest.mark.parametrize(
    "line",
    [
        "fit data.csv -t species -o link.json",
        "predict model.json data.csv -o ./data.csv",
        "predict model.json data.csv -o model.json",
        "prune model.json --simplify -o model.json",
        "export model.json -o model.json",
        "export model.json -o m.c --max-bytes 40 --save-model model.json",
        "show model.json --format text -o model.json",
        "verify model.json m.c --emit-test m.c",
        "verify model.json m.c --emit-test m.h",
    ],
)
def test_no_command_overwrites_its_input(functree, line):
    Path("link.json").symlink_to("data.csv")
    functree("export model.json -o m.c")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "is an input" in functree(line, status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_predict_works_in_a_pipeline_and_stops_quietly_when_it_closes(functree):
    header, _, body = Path("data.csv").read_bytes().partition(b"\n")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "predict", "model.json", "-"], **pipes) as process:
        process.stdin.write(header + b"\n" + body * 200)
        process.stdin.close()
        assert process.stdout.readline() == b"species\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode in (0, 141)


def test_a_terminal_gets_colour_and_a_progress_bar(functree):
    line = "fit data.csv -t species --trees 3"
    assert "\x1b" not in "".join(functree(line)[1:])
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen(
        COMMAND + line.split(), stdout=terminal, stderr=terminal, env=environment
    ):
        os.close(terminal)
        shown = b""
        while b"Not saved" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert re.search(rb"(?s)Fitting.*100%.*\x1b\[1mClassification", shown)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numpy"),
        ("show model.json", "numba pyarrow onnx rich"),
        ("export model.json -o m.c", "numba pyarrow onnx rich"),
        ("fit data.csv -t species", "pandas scipy._lib sklearn onnx rich"),
    ],
)
def test_a_command_imports_only_what_it_needs(functree, line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "functree", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "functree.cli.parser" in imported
    assert not imported & set(unwanted.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_lists_every_option(name, capsys):
    with pytest.raises(SystemExit):
        command_parser().parse_args([name, "--help"])
    flags = set(re.findall(r"--[a-z][a-z-]+[a-z]", capsys.readouterr().out))
    pages = (ROOT / "docs" / "command.md").read_text() + (ROOT / "docs" / "tables.md").read_text()
    assert {flag for flag in flags if flag not in pages} == set()
