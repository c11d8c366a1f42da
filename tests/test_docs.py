"""Every example in the docs and docstrings runs."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import functree
from tests.support import ROOT, tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# One process runs a page, so that its blocks share names and files.
RUNNER = """
if __name__ == "__main__":
    import subprocess
    for language, code in {blocks!r}:
        if language == "sh":
            subprocess.run(["bash", "-eo", "pipefail", "-c", code], check=True)
        else:
            with open("block.py", "w", encoding="utf-8") as file:
                file.write(code)
            exec(compile(code, "block.py", "exec"), globals())
"""


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    for compiler in set(re.findall(r"\b[\w-]+-gcc\b", "".join(code for _, code in blocks))):
        tool(compiler)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text(RUNNER.format(blocks=blocks), "utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted((ROOT / "specs").glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_the_whole_api():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in functree.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [
        m.name
        for m in pkgutil.walk_packages(functree.__path__, "functree.")
        if "__main__" not in m.name
    ]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
