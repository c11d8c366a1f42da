"""Compile the kernels once, so that parallel test workers do not each do it."""

import functree as ft


def warm_up():
    table = {"x": [0.5, 1.5, 2.5] * 6, "c": list("ab") * 9}
    ft.fit(table, list("ab") * 9, ft.Forest(ft.C45(), trees=9))


if __name__ == "__main__":
    warm_up()
