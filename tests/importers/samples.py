"""Tables to fit other libraries on, and rows that would show up a faulty import."""

import numpy as np
import pandas as pd
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import functree as ft
from functree.arrays import flat

COLOURS = ["red", "green", "blue", "amber", "white", "black"]
NUMBERS = ["level", "count", "price", "flag"]
SCALINGS = [
    pre.StandardScaler(),
    make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler()),
    make_pipeline(pre.MinMaxScaler(clip=True), SimpleImputer(strategy="median")),
    make_pipeline(pre.RobustScaler(), pre.MaxAbsScaler()),
]
ENCODINGS = [
    make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ),
    pre.OneHotEncoder(handle_unknown="ignore", drop="first"),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20),
    pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    make_pipeline(
        pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
        SimpleImputer(add_indicator=True),
        pre.StandardScaler(),
    ),
    pre.TargetEncoder(target_type="continuous"),
]


def numbers(seed, rows=240, gaps=True):
    """Fractions, counts with many zeros, large values and flags, with a signal in all."""
    random = np.random.default_rng(seed)
    X = np.column_stack(
        [
            random.normal(size=rows),
            random.poisson(1.5, rows) - 1,
            random.normal(1e5, 3e3, rows).round(1),
            random.random(rows) < 0.4,
        ]
    )
    signal = X[:, 0] * X[:, 1] + (X[:, 2] - 1e5) / 3e3 + X[:, 3] + random.normal(size=rows) / 2
    if gaps:
        absent = (random.random(X.shape) < 0.15) & [True, True, False, False]
        X[absent] = np.nan
        signal += 2 * absent[:, 0]
    return X, signal


def frame(seed, rows=240, gaps=True):
    """`numbers` with names, beside a column of text and one of whole-number categories."""
    X, signal = numbers(seed, rows, gaps)
    random = np.random.default_rng([seed, 1])
    colour = random.choice(6, rows, p=[0.3, 0.25, 0.2, 0.19, 0.03, 0.03])
    grade = random.choice([30, 10, 20, 70], rows)
    table = pd.DataFrame(X, columns=NUMBERS)
    table["colour"], table["grade"] = np.array(COLOURS, object)[colour], grade
    if gaps:
        table.loc[random.random(rows) < 0.1, "colour"] = np.nan
    return table, signal + 2 * (colour % 2) - 2 * (grade == 20) + table["colour"].isna().to_numpy()


def prepared(scaling, encoding, **options):
    """The preprocessing of a `frame`."""
    return make_column_transformer((scaling, NUMBERS), (encoding, ["colour", "grade"]), **options)


def strangers(rows):
    """Rows of a `frame`, of which some have categories that training never saw."""
    rows.loc[::7, "colour"], rows.loc[::9, "grade"] = "pink", 15
    return rows


def target(signal, classes):
    """Class numbers, or with no classes a positive value."""
    if not classes:
        return np.exp(signal / 4)
    return np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))


def probes(model, X, *, gaps=True, extra=(), rows=600):
    """Training rows with cells moved onto thresholds, to either side of them, and to NaN."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(X).sample(rows, replace=True, random_state=0).reset_index(drop=True)
    for index, feature in enumerate(model.schema.features):
        name = feature.name if feature.name in table else index
        if feature.kind == "number":
            cuts = np.concatenate([n.threshold[n.feature == index] for n in model.nodes])
            cuts = cuts[abs(cuts) < 1e30]
            exact = [cuts, cuts.astype(np.float32)]
            beside = [np.nextafter(x, x.dtype.type(way)) for x in exact for way in (-1e38, 1e38)]
            middles = [(exact[1] + side.astype(float)) / 2 for side in beside[2:]]
            edges = np.concatenate([*exact, *beside, *middles, [0, 1e-36, -1e-35, *extra]])
            moved = np.where(random.random(rows) < 0.5, random.choice(edges, rows), table[name])
            table[name] = moved
        if gaps and (feature.kind == "number" or table[name].dtype.kind not in "ib"):
            table.loc[random.random(rows) < 0.1, name] = np.nan
    return table if isinstance(X, pd.DataFrame) else table.to_numpy()


def assert_answers_as(model, rows, *, scores=None, labels=None, linked=None):
    """Scores and labels are identical, and what has passed through a link is near."""
    if scores is not None:
        np.testing.assert_array_equal(ft.predict_scores(model, rows, threads=1), scores)
    if labels is not None:
        np.testing.assert_array_equal(ft.predict(model, rows, threads=1), labels)
    if linked is not None:
        ours = (ft.predict_proba if model.schema.classes else ft.predict)(model, rows, threads=1)
        close = 1e-5 if linked.dtype == np.float32 else 1e-13
        np.testing.assert_allclose(ours, linked, rtol=close, atol=close / 10)


def gains(model):
    """The weight times impurity that each feature's splits remove."""
    saved = (flat.savings(nodes, nodes.weight * nodes.impurity) for nodes in model.nodes)
    features = np.concatenate([nodes.feature for nodes in model.nodes])
    return np.bincount(features, np.concatenate(list(saved)), len(model.schema.features))


def assert_as_sklearn(model, estimator, rows):
    """The same for anything with scikit-learn's interface, by whichever methods it has."""
    answers, link = estimator.predict(rows), getattr(model.combine, "link", "identity")
    if link == "isolation":
        outlying = -estimator.score_samples(rows)
        assert_answers_as(model, rows, labels=answers, linked=np.c_[outlying, 1 - outlying])
    elif model.schema.classes:
        chances = estimator.predict_proba(rows)
        scores = chances if link == "identity" else None
        if hasattr(estimator, "decision_function"):
            scores = estimator.decision_function(rows)
        assert_answers_as(model, rows, scores=scores, labels=answers, linked=chances)
    else:
        exact = answers if link == "identity" else None
        assert_answers_as(model, rows, scores=exact, linked=answers)
