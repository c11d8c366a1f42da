"""`functree import`."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import lightgbm as lgb
import pytest
import xgboost as xgb

import functree as ft
from tests.importers.samples import assert_answers_as, numbers, target

X, SIGNAL = numbers(0)


@pytest.fixture(scope="module")
def booster():
    return xgb.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, target(SIGNAL, 2))


@pytest.mark.parametrize("name", ["theirs.json", "theirs.ubj"])
def test_an_xgboost_file_with_names(functree, booster, name):
    booster.save_model(name)
    line = f"import {name} -o m.json -t fault --feature-names a b c 'd e' --classes no yes --json"
    assert functree(line).json["trees"] == 3
    schema = ft.load("m.json").schema
    assert (schema.names[3], schema.target, schema.classes) == ("d e", "fault", ("no", "yes"))
    assert_answers_as(ft.load("m.json"), X, scores=booster.predict(X, output_margin=True))


def test_a_lightgbm_file_in_a_process_of_its_own(tmp_path):
    source = lgb.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(X, SIGNAL)
    source.booster_.save_model(tmp_path / "theirs.model")
    command = [sys.executable, "-m", "functree", "import", "theirs.model", "-o", "m.json", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["from"] == "lightgbm"
    assert_answers_as(ft.load(tmp_path / "m.json"), X, scores=source.booster_.predict(X))


def test_an_onnx_file(functree):
    functree("export model.json -o m.onnx")
    assert "Saved back.json" in functree("import m.onnx -o back.json").out
    assert functree("predict back.json data.csv").out == functree("predict model.json data.csv").out


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("name", ["m.pkl", "m.bin"])
def test_a_pickle_is_never_loaded(functree, name):
    Path(name).write_bytes(pickle.dumps(Touches()))
    assert "is a pickle" in functree(f"import {name} --from xgboost", 2).err
    assert not Path("unpickled").exists()


def test_mistakes(functree, booster):
    booster.save_model("theirs.json")
    assert "is an input" in functree("import theirs.json -o theirs.json", 2).err
    assert "--classes must be 2 names" in functree("import theirs.json --classes a", 2).err
    assert "say which with --from" in functree("import data.csv", 2).err
    assert "XGBoost cannot read model.json" in functree("import model.json", 2).err
    assert "cannot read absent.txt" in functree("import absent.txt", 2).err


def test_an_absent_library_is_named(functree, booster, monkeypatch):
    booster.save_model("theirs.json")
    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert "pip install 'functree[xgboost]'" in functree("import theirs.json", 2).err
