"""An imported graph answers as onnxruntime does on one thread, at every edge."""

import copy

import catboost
import lightgbm as lgb
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pytest
import skl2onnx
import xgboost as xgb
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import decomposition, ensemble, impute, preprocessing, tree
from sklearn.pipeline import make_pipeline

import functree as ft
from tests.importers.samples import assert_answers_as, frame, numbers, probes, target

X, SIGNAL = numbers(0)
X = X.astype(np.float32)
FULL = np.nan_to_num(X)
TYPES = [("X", FloatTensorType([None, 4]))]
BOOSTERS = {"n_estimators": 5, "max_depth": 3, "n_jobs": 1}


def outputs(graph, rows):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    *labels, values = session.run(None, {graph.graph.input[0].name: rows})
    if isinstance(values, list):
        values = np.array([[row[k] for k in sorted(row)] for row in values], np.float32)
    return (labels[0].ravel(), values) if labels else (None, values.ravel())


def attribute(graph, name):
    return next(own for node in graph.graph.node for own in node.attribute if own.name == name)


def assert_as_graph(graph, rows=X):
    model = ft.from_onnx(graph)
    rows = probes(model, rows).astype(np.float32)
    labels, values = outputs(graph, rows)
    assert_answers_as(model, rows, labels=labels, linked=values)
    if labels is not None or model.combine.link == "identity":
        raw = copy.deepcopy(graph)
        if model.combine.link != "identity":
            attribute(raw, "post_transform").s = b"NONE"
        scores = outputs(raw, rows)[1]
        assert_answers_as(model, rows, scores=scores[:, 1] if scores.shape[1:] == (2,) else scores)
    return model


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "kinds",
    [
        (tree.DecisionTreeRegressor(), tree.DecisionTreeClassifier(max_depth=4)),
        (ensemble.RandomForestRegressor(5), ensemble.RandomForestClassifier(10)),
        (
            ensemble.GradientBoostingRegressor(n_estimators=5),
            ensemble.GradientBoostingClassifier(n_estimators=5),
        ),
    ],
    ids=["tree", "forest", "boosting"],
)
def test_skl2onnx(kinds, classes):
    y = target(SIGNAL**3, classes) if classes != 2 else np.where(SIGNAL > 2, "yes", "no")
    estimator = kinds[bool(classes)].set_params(random_state=0).fit(FULL, y if classes else SIGNAL)
    assert_as_graph(skl2onnx.to_onnx(estimator, FULL[:1]))


def test_a_scaler_and_an_imputer_are_folded():
    steps = impute.SimpleImputer(), preprocessing.StandardScaler(), tree.DecisionTreeRegressor()
    assert_as_graph(skl2onnx.to_onnx(make_pipeline(*steps).fit(X, SIGNAL), X[:1]))


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (xgb.XGBRegressor(), 0),
        (xgb.XGBRegressor(objective="count:poisson"), 0),
        (xgb.XGBClassifier(base_score=0.3), 2),
        (xgb.XGBClassifier(), 3),
        (lgb.LGBMRegressor(objective="gamma", verbose=-1), 0),
        (lgb.LGBMRegressor(boosting_type="rf", subsample=0.5, subsample_freq=1, verbose=-1), 0),
        (lgb.LGBMClassifier(verbose=-1), 2),
        (lgb.LGBMClassifier(verbose=-1), 3),
    ],
    ids=lambda x: type(x).__name__,
)
def test_onnxmltools(estimator, classes):
    estimator.set_params(**BOOSTERS).fit(X, target(SIGNAL, classes))
    light = isinstance(estimator, lgb.LGBMModel)
    convert = onnxmltools.convert_lightgbm if light else onnxmltools.convert_xgboost
    assert_as_graph(convert(estimator, initial_types=TYPES))


def test_tests_of_equality_are_categories():
    codes = np.column_stack([X[:, 0], target(SIGNAL, 8) * 3 % 8, X[:, 2:]])
    estimator = lgb.LGBMRegressor(**BOOSTERS, verbose=-1, min_data_per_group=3, cat_smooth=1)
    estimator.fit(codes, SIGNAL, categorical_feature=[1])
    model = assert_as_graph(onnxmltools.convert_lightgbm(estimator, initial_types=TYPES), codes)
    assert model.schema.features[1].kind == "category"


@pytest.mark.parametrize(
    "y",
    [SIGNAL, target(SIGNAL, 2), np.where(SIGNAL > 2, "yes", "no"), target(SIGNAL, 3)],
    ids=["regression", "two", "named", "three"],
)
def test_catboost(y, tmp_path):
    kind = catboost.CatBoostRegressor if y is SIGNAL else catboost.CatBoostClassifier
    estimator = kind(5, depth=3, verbose=0, thread_count=1, allow_writing_files=False).fit(X, y)
    estimator.save_model(tmp_path / "m.onnx", format="onnx")
    model = assert_as_graph(onnx.load(tmp_path / "m.onnx"))
    assert model == ft.from_onnx(tmp_path / "m.onnx")
    if y is not SIGNAL:
        assert_answers_as(model, X, labels=estimator.predict(X).ravel())


@pytest.mark.parametrize("mode", ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
def test_every_comparison(mode):
    graph = skl2onnx.to_onnx(tree.DecisionTreeRegressor(max_depth=4).fit(FULL, SIGNAL), X[:1])
    modes = attribute(graph, "nodes_modes").strings
    for place in [place for place, own in enumerate(modes) if own != b"LEAF"][::2]:
        modes[place] = f"BRANCH_{mode}".encode()
    assert_as_graph(graph)


@pytest.mark.parametrize("learner", [ft.C45(), ft.Forest(trees=3)], ids=["tree", "forest"])
def test_our_own_graphs(learner, tmp_path):
    table, signal = frame(0)
    model = ft.fit(table, np.array(["a", "b", "c"])[target(signal, 3)], learner)
    ft.export(model, tmp_path / "m.onnx")
    back, rows = ft.from_onnx(tmp_path / "m.onnx"), probes(model, table)
    assert back.schema == model.schema
    assert_answers_as(
        back,
        rows,
        labels=ft.predict(model, rows),
        linked=ft.predict_proba(model, rows).astype("f4"),
    )


def test_what_cannot_be_exact_is_refused_by_name(tmp_path):
    stump = tree.DecisionTreeRegressor(max_depth=2)
    turned = skl2onnx.to_onnx(make_pipeline(decomposition.PCA(), stump).fit(FULL, SIGNAL), X[:1])
    several = skl2onnx.to_onnx(ensemble.BaggingRegressor(stump, 2).fit(FULL, SIGNAL), X[:1])
    looped = skl2onnx.to_onnx(stump.fit(FULL, SIGNAL), X[:1])
    attribute(looped, "nodes_truenodeids").ints[1] = 0
    boosting = ensemble.GradientBoostingClassifier(n_estimators=2).fit(FULL, target(SIGNAL, 3))
    for graph, message in [
        (skl2onnx.to_onnx(boosting, X[:1], options={"raw_scores": True}), "raw scores"),
        (turned, "MatMul"),
        (several, "a graph with 2 of"),
        (looped, "cycle"),
        (turned.SerializeToString()[:-40], "cannot read this graph as ONNX"),
        (stump, "not a DecisionTreeRegressor"),
    ]:
        with pytest.raises(ft.FunctreeError, match=message):
            ft.from_onnx(graph)


@pytest.mark.parametrize("child", [2**62, 2**32, 99, -1])
def test_a_child_that_does_not_exist_is_refused_before_the_graph_is_run(child):
    X = np.arange(8, dtype=np.float32)[:, None]
    graph = skl2onnx.to_onnx(tree.DecisionTreeRegressor(max_depth=2).fit(X, X[:, 0]), X[:1])
    next(a for a in graph.graph.node[0].attribute if a.name == "nodes_truenodeids").ints[0] = child
    with pytest.raises(ft.FunctreeError, match="a child that its tree lacks"):
        ft.from_onnx(graph)
