"""A pipeline's model takes its raw columns, and answers as the whole pipeline does."""

import numpy as np
import pandas as pd
import pytest
from sklearn import base, decomposition, ensemble, feature_selection, impute, tree
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import functree as ft
from functree.sklearn import TreeClassifier, TreeRegressor
from tests.importers.samples import (
    ENCODINGS,
    NUMBERS,
    SCALINGS,
    assert_as_sklearn,
    frame,
    numbers,
    prepared,
    probes,
    strangers,
    target,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")

TABLE, SIGNAL = frame(2)
X, Y = numbers(2)
FOREST = ensemble.RandomForestRegressor(4, max_depth=7, random_state=0)


def fitted(*steps, X=TABLE, y=SIGNAL):
    return make_pipeline(*map(base.clone, steps)).fit(X, y)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("scaling", SCALINGS, ids=str)
def test_thresholds_are_found_to_the_last_bit(scaling, precision):
    for last in (FOREST, ensemble.HistGradientBoostingRegressor(max_iter=5)):
        whole = fitted(scaling, last, X=X.astype(precision), y=Y)
        model = ft.from_sklearn(whole, precision=precision)
        assert_as_sklearn(model, whole, probes(model, X).astype(precision))


@pytest.mark.parametrize("encoding", ENCODINGS, ids=range(len(ENCODINGS)))
def test_categories_missing_and_unseen(encoding):
    whole = fitted(prepared(SCALINGS[1], encoding), FOREST)
    model = ft.from_sklearn(whole)
    assert model.schema.names == tuple(TABLE)
    assert_as_sklearn(model, whole, strangers(probes(model, TABLE)))


@pytest.mark.parametrize(
    "last",
    [
        ensemble.GradientBoostingClassifier(n_estimators=4),
        ensemble.HistGradientBoostingClassifier(max_iter=4),
        ensemble.IsolationForest(n_estimators=5),
        TreeClassifier(ft.CART(max_depth=5)),
        TreeClassifier(ft.Forest(trees=4)),
    ],
    ids=lambda last: type(last).__name__,
)
def test_any_estimator_may_come_last(last):
    whole = fitted(prepared(SCALINGS[1], ENCODINGS[0]), last, y=target(SIGNAL, 3))
    model = ft.from_sklearn(whole)
    assert_as_sklearn(model, whole, strangers(probes(model, TABLE)))


@pytest.mark.parametrize("last", [TreeClassifier(ft.C45()), TreeRegressor(ft.CART(max_depth=5))])
def test_text_may_pass_through_to_our_own_estimators(last):
    columns = make_column_transformer((pre.StandardScaler(), NUMBERS), remainder="passthrough")
    whole = fitted(columns.set_output(transform="pandas"), last, y=target(SIGNAL, 3))
    model = ft.from_sklearn(whole)
    assert_as_sklearn(model, whole, strangers(probes(model, TABLE)))


@pytest.mark.parametrize("encoder", [pre.OneHotEncoder(drop="first"), pre.OrdinalEncoder()])
def test_a_strict_pipeline_is_checked_only_on_what_it_takes(encoder):
    table, signal = frame(2, gaps=False)
    columns = make_column_transformer(
        (encoder, ["colour", "grade"]), (pre.MinMaxScaler(), ["price"]), sparse_threshold=1
    )
    whole = fitted(columns, ensemble.GradientBoostingRegressor(n_estimators=5), X=table, y=signal)
    model = ft.from_sklearn(whole)
    assert model.schema.names == ("price", "colour", "grade")
    assert_as_sklearn(model, whole, probes(model, table, gaps=False))


def test_without_arithmetic_float32_inputs_are_exact():
    whole = fitted(prepared(impute.SimpleImputer(), ENCODINGS[0]), FOREST)
    assert ft.from_sklearn(whole).schema.precision == "float32"


def test_a_number_or_a_word_may_stand_for_missing():
    table = TABLE.fillna({"level": -999, "count": -999, "colour": "?"})
    marked = {"strategy": "most_frequent", "add_indicator": True}
    words = make_pipeline(
        impute.SimpleImputer(missing_values="?", **marked),
        pre.OneHotEncoder(handle_unknown="ignore"),
    )
    columns = make_column_transformer(
        (impute.SimpleImputer(missing_values=-999, add_indicator=True), NUMBERS),
        (impute.MissingIndicator(missing_values="?"), ["colour"]),
        (words.set_params(simpleimputer__add_indicator=False), ["colour"]),
    )
    whole = fitted(columns, FOREST, X=table)
    model = ft.from_sklearn(whole)
    rows = probes(model, table, gaps=False, extra=[-999] * 50)
    assert_as_sklearn(model, whole, strangers(rows))


def test_a_column_may_be_both_a_number_and_a_category():
    columns = make_column_transformer(
        (ENCODINGS[0], ["grade"]), (pre.StandardScaler(), ["grade", "price"])
    )
    whole = fitted(columns, FOREST)
    model = ft.from_sklearn(whole)
    assert_as_sklearn(model, whole, probes(model, TABLE))


def test_columns_that_later_steps_drop():
    table = TABLE.assign(empty=np.nan)
    first = make_column_transformer(
        (impute.SimpleImputer(), ["empty", *NUMBERS]), (pre.OneHotEncoder(), ["colour"])
    )
    whole = fitted(
        first, feature_selection.SelectKBest(feature_selection.f_regression, k=3), FOREST, X=table
    )
    model = ft.from_sklearn(whole)
    assert_as_sklearn(model, whole, probes(model, table))


def test_intervals_and_flags_may_be_categories():
    table = pd.DataFrame({"band": pd.cut(TABLE["price"], 4), "flag": TABLE["flag"] > 0})
    whole = fitted(pre.OneHotEncoder(handle_unknown="ignore"), FOREST, X=table)
    assert_as_sklearn(ft.from_sklearn(whole), whole, table)


def test_none_is_missing_unless_it_is_told_from_nan():
    table = pd.DataFrame({"size": ["big", "small", None] * 5}, dtype=object)
    whole = fitted(pre.OneHotEncoder(), tree.DecisionTreeRegressor(), X=table, y=[1, 2, 3] * 5)
    assert_as_sklearn(ft.from_sklearn(whole), whole, table)
    filled = impute.SimpleImputer(strategy="constant", fill_value="big")
    whole = fitted(filled, *whole, X=table, y=[1, 2, 3] * 5)
    with pytest.raises(ft.FunctreeError, match="None into NaN"):
        ft.from_sklearn(whole)


def test_fractions_are_told_from_whole_numbers_through_a_scaler():
    model = ft.from_sklearn(fitted(prepared(SCALINGS[1], ENCODINGS[0]), FOREST))
    assert [f.whole for f in model.schema.features[:4]] == [False, None, False, None]


@pytest.mark.parametrize(
    "step",
    [
        decomposition.PCA(2),
        pre.PolynomialFeatures(),
        pre.Normalizer(),
        pre.FunctionTransformer(np.abs),
        impute.KNNImputer(),
    ],
    ids=lambda step: type(step).__name__,
)
def test_other_steps_are_refused_by_name(step):
    with pytest.raises(ft.FunctreeError, match=f"cannot fold {type(step).__name__}"):
        ft.from_sklearn(fitted(step, FOREST, X=np.nan_to_num(X), y=Y))
