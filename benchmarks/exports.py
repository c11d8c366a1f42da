"""Running our ONNX graphs, writing and verifying large exports, and saving and loading."""

import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import m2cgen
import numpy as np
import onnxruntime
import skl2onnx
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import functree as ft
from benchmarks.timing import duration, heading, race, report


def run(quick: bool) -> None:
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        running(Path(scratch), quick)
        writing(Path(scratch), quick)
        verifying(Path(scratch), quick)
        saving(Path(scratch), quick)


def sample(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 20)).astype(np.float32)
    y = X[:, :5].sum(axis=1) + random.normal(size=rows)
    return X, np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]) if classes else y


def peer_graph(estimator, X: np.ndarray) -> bytes:
    options = {"zipmap": False} if hasattr(estimator, "classes_") else None
    return skl2onnx.to_onnx(estimator, X[:1], options=options).SerializeToString()


def session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


def running(folder: Path, quick: bool) -> None:
    heading("onnxruntime on our graph and on skl2onnx's, one thread")
    queries, _ = sample(10_000 if quick else 100_000, 0)
    budget = 0.1 if quick else 1.0
    for name, estimator, classes in [
        ("tree, 2 classes", DecisionTreeClassifier(random_state=0), 2),
        ("tree, 3 classes", DecisionTreeClassifier(random_state=0), 3),
        ("regression tree", DecisionTreeRegressor(max_depth=10, random_state=0), 0),
        ("31 trees, 2 classes", RandomForestClassifier(31, random_state=0), 2),
        ("31 trees, 3 classes", RandomForestClassifier(31, random_state=0), 3),
        ("31 trees of depth 8", RandomForestClassifier(31, max_depth=8, random_state=0), 3),
        ("31 regression trees", RandomForestRegressor(31, max_depth=10, max_features=4), 0),
    ]:
        estimator.fit(*sample(5000, classes))
        ft.export(ft.from_sklearn(estimator), folder / "m.onnx")
        sessions = (
            session((folder / "m.onnx").read_bytes()),
            session(peer_graph(estimator, queries)),
        )
        for rows, X in (("1 row", queries[:1]), (f"{len(queries):,} rows", queries)):
            (ours, found), (theirs, expected) = race(
                *(partial(each.run, None, {"X": X}) for each in sessions), budget=budget
            )
            np.testing.assert_allclose(found[-1].ravel(), expected[-1].ravel(), atol=1e-3)
            report(f"{name}, {rows}", ours, {"skl2onnx": theirs})


def writing(folder: Path, quick: bool) -> None:
    heading("Exporting a large tree")
    X, y = sample(25_000 if quick else 250_000, 3)
    nodes = 10_000 if quick else 100_000
    estimator = DecisionTreeClassifier(max_leaf_nodes=nodes // 2, max_features=2, random_state=0)
    model = ft.from_sklearn(estimator.fit(X, y))
    for suffix, peer, convert in [
        ("onnx", "skl2onnx", lambda: peer_graph(estimator, X)),
        ("c", "m2cgen", lambda: m2cgen.export_to_c(estimator).encode()),
        ("js", "m2cgen", lambda: m2cgen.export_to_javascript(estimator).encode()),
    ]:
        path = folder / f"large.{suffix}"
        # Both sides start from the estimator and end with a file.
        (ours, _), (theirs, _) = race(
            lambda path=path: ft.export(ft.from_sklearn(estimator), path),
            lambda convert=convert: (folder / "peer").write_bytes(convert()),
        )
        report(f".{suffix}, {estimator.tree_.node_count:,} nodes", ours, {peer: theirs})
    labels, _ = session((folder / "large.onnx").read_bytes()).run(None, {"X": X})
    assert np.array_equal(labels, estimator.predict(X))
    assert ft.verify(model, folder / "large.c").ok


def verifying(folder: Path, quick: bool) -> None:
    print("\n### Verifying a forest of full trees\n")
    print("| File | Trees | Leaves | Rows run | Export | Verify |\n|---|---|---|---|---|---|")
    X, y = sample(2000 if quick else 19_000, 2)
    for suffix, trees in (("c", 100), ("onnx", 100), ("js", 10), ("py", 10), ("sql", 2)):
        path, model = folder / f"m.{suffix}", ft.fit(X, y, ft.Forest(trees=trees))
        start = time.perf_counter()
        ft.export(model, path)
        middle = time.perf_counter()
        found = ft.verify(model, path)
        assert found.ok
        times = map(duration, (middle - start, time.perf_counter() - middle))
        counts = (f"{n:,}" for n in (trees, model.leaf_count, found.rows))
        print("| " + " | ".join([path.suffix, *counts, *times]) + " |", flush=True)


def saving(folder: Path, quick: bool) -> None:
    print(
        "\n### Saving and loading\n\n| File | Nodes | Size | Save | Load |\n|---|---|---|---|---|"
    )
    for nodes in (10_000, 100_000) if quick else (10_000, 100_000, 1_000_000):
        X, y = sample(nodes // 2, 0)
        model = ft.fit(X[:, :5], y, ft.CART())
        for path in (folder / "m.json", folder / "m.msgpack"):
            (save, _), (load, loaded) = race(
                partial(ft.save, model, path), partial(ft.load, path), budget=0.3
            )
            assert loaded == model
            cells = [
                path.suffix,
                f"{2 * model.leaf_count - 1:,}",
                f"{path.stat().st_size / 1e6:.1f} MB",
            ]
            print("| " + " | ".join([*cells, duration(save), duration(load)]) + " |", flush=True)
