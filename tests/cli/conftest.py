"""Running the command in this process, in a scratch folder that holds the penguins."""

import json
import shlex
import shutil
from typing import NamedTuple

import pytest

import functree as ft
from functree.cli.main import main
from tests.support import PENGUINS


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def model():
    return ft.fit(ft.read_table(PENGUINS), "species", ft.CART())


@pytest.fixture
def functree(tmp_path, monkeypatch, capsys, model):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PENGUINS, "data.csv")
    ft.save(model, "model.json")

    def run(line, status=0):
        outcome = Outcome(main(shlex.split(line)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run
