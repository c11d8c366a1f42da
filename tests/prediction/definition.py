"""A model's answers worked out slowly, as specs/prediction.md words them."""

import numpy as np

import functree as ft
from functree.data.inputs import input_row
from functree.tree import branch


def leaf_numbers(model, row):
    with np.errstate(over="ignore"):
        x = np.array(input_row(model.schema, row)).astype(model.schema.precision).tolist()
    numbers = []
    for node in model.trees:
        number = 0
        while isinstance(node, ft.Split):
            child = branch(node, x[node.test.feature])
            number += 1 + sum(len(list(ft.walk(elder))) for elder in node.children[:child])
            node = node.children[child]
        numbers.append(number)
    return numbers


def reached(model, row):
    pairs = zip(model.trees, leaf_numbers(model, row), strict=True)
    return [list(ft.walk(tree))[number].stats.answer for tree, number in pairs]


def whole_votes(proportions, resolution):
    votes = [int(share * resolution) for share in proportions]
    by_remainder = sorted(range(len(votes)), key=lambda k: votes[k] - proportions[k] * resolution)
    for label in by_remainder[: resolution - sum(votes)]:
        votes[label] += 1
    return votes


def defined_scores(model, row):
    lines = [getattr(a, "proportions", getattr(a, "amounts", [a])) for a in reached(model, row)]
    number, divisor = np.float64, len(lines)
    match model.combine:
        case ft.Votes(resolution):
            lines, divisor = [whole_votes(x, resolution) for x in lines], divisor * resolution
        case ft.Sum(base, _, arithmetic, divisor=divisor):
            lines, number = [base, *lines], np.float32 if arithmetic == "float32" else number
    totals = number(lines[0])
    for line in lines[1:]:
        totals = totals + number(line)
    return (totals / number(divisor)).tolist()


def defined_finish(model, scores):
    """The probabilities, or the value in a list."""
    if not isinstance(model.combine, ft.Sum):
        return scores
    x = np.array(scores) * model.combine.gain
    with np.errstate(all="ignore"):
        found = {
            "identity": x,
            "logistic": np.exp(-np.logaddexp(0, -x)),
            "softmax": 1 / np.exp(x - x[:, None]).sum(axis=1),
            "exp": np.exp(x),
            "softplus": x.clip(0) + np.log1p(np.exp(-abs(x))),
            "square": np.sign(x) * x**2,
            "step": 1.0 * (x > 0),
            "isolation": 1 - 0.5 ** x.clip(0),
        }[model.combine.link].tolist()
    return [1 - found[0], found[0]] if len(model.schema.classes) > len(x) else found


def defined_labels(model, row, scores, probabilities):
    """The one right label, or all those among which rounding may choose."""
    classes, combine = model.schema.classes, model.combine
    softmax = isinstance(combine, ft.Sum) and combine.link == "softmax"
    match model.decision:
        case None if isinstance(combine, ft.Single):
            return [classes[reached(model, row)[0].label]]
        case None:
            return [
                classes[
                    np.argmax(scores)
                    if scores[1:] or not classes[1:]
                    else int(scores[0] > combine.cut)
                ]
            ]
        case ft.Cutoff(label, threshold) if not softmax:
            return [classes[label if probabilities[label] >= threshold else 1 - label]]
        case ft.Cutoff(label, threshold):
            costs = [max(1 - threshold, 2**-54) if i == label else threshold for i in range(2)]
        case ft.Costs(costs):
            pass
    if softmax:  # where an offset is rounded to the arithmetic
        worth = np.array(scores) + np.log(costs) / combine.gain
        slack = 1e-6 * (abs(worth).max() + 60) + (combine.arithmetic == "whole") / combine.divisor
        return [c for c, w in zip(classes, worth, strict=True) if w >= worth.max() - slack]
    worth = probabilities * costs
    if isinstance(combine, ft.Votes) and len(classes) > 2:  # where the costs become whole numbers
        slack = max(costs) * max(2**-31, combine.resolution * len(model.trees) / 2**52)
        return [c for c, w in zip(classes, worth, strict=True) if w >= worth.max() - slack]
    return [classes[worth.argmax()]]
