"""Compile the kernels once, so that parallel test workers do not each do it."""

import functree as ft

if __name__ == "__main__":
    ft.fit([[0.5], [1.5]], [0, 1])
