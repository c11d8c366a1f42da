"""The bugs that `make mutants` plants still fit the code."""

from tests.mutants import MUTANTS
from tests.support import ROOT


def test_each_mutant_has_its_place():
    assert [
        (file, right) for file, right, *_ in MUTANTS if right not in (ROOT / file).read_text()
    ] == []
