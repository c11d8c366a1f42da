"""Auto's 5-fold scores on the reference sets, beside those on record for the peers' defaults."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import functree as ft
from benchmarks import tables
from tests.support import CLASSIFICATION_SETS, REGRESSION_SETS, reference_json

PEERS = ("j48", "sklearn", "ydf", "rpart")


def scores(X, y, about, trees):
    """Auto's folds; and percent right or RMSE for it, each peer, our forest and scikit-learn's."""
    task, folds = about["task"], np.arange(len(y)) % 5
    classifies = task == "classification"
    auto, forest = (
        ft.cross_validate(X, y, one, folds=folds, task=task)
        for one in (ft.Auto(), ft.Forest(trees=trees))
    )
    peer = (RandomForestClassifier if classifies else RandomForestRegressor)(
        trees, n_jobs=2, random_state=0
    )
    found = cross_val_predict(peer, tables.one_hot(X), y, cv=PredefinedSplit(folds))
    theirs = np.mean(found == y) if classifies else np.sqrt(np.mean((found - y) ** 2))
    recorded = [
        (about["cv5"].get(name) or {}).get("accuracy" if classifies else "rmse", np.nan)
        for name in PEERS
    ]
    return auto, np.array([auto.score, *recorded, forest.score, theirs]) * (
        100 if classifies else 1
    )


def show(name, figures):
    print(
        f"| {name} | " + " | ".join("" if np.isnan(x) else f"{x:.2f}" for x in figures) + " |",
        flush=True,
    )


def show_probabilities(autos):
    print("\n### Auto's size and probabilities on the same folds\n")
    print("| Set | Leaves | AUC | Log-loss | The base rate's log-loss |\n" + "|---" * 5 + "|")
    found = []
    for name, result in autos.items():
        pooled, leaves = result.pooled, np.mean([model.leaf_count for model in result.models])
        found.append([leaves, pooled.auc, pooled.log_loss, pooled.baseline["log_loss"]])
        show(name, found[-1])
    show("mean", np.mean(found, axis=0))


def run(quick):
    print("\n### Accuracy in percent, or RMSE, with row i in fold i mod 5\n")
    print("| Set | Auto | J48 | scikit-learn | YDF | rpart | Our forest | scikit-learn's forest |")
    print("|---" * 8 + "|")
    sets, accuracies = tables.real(*CLASSIFICATION_SETS, *REGRESSION_SETS), []
    autos = {}
    for name, (X, y) in sets.items():
        if 100 <= len(y) <= (500 if quick else np.inf):
            about = reference_json("expected.json")["sets"][name]
            autos[name], figures = scores(X, y, about, 10 if quick else 100)
            show(name + " (RMSE)" * (name in REGRESSION_SETS), figures)
            accuracies += [figures] * (name in CLASSIFICATION_SETS)
    if accuracies:
        show("mean accuracy", np.mean(accuracies, axis=0))
        show_probabilities({k: v for k, v in autos.items() if k in CLASSIFICATION_SETS})
