"""Compile the kernels once, so that parallel test workers do not each do it."""

from functree.warm import main as warm_up

if __name__ == "__main__":
    warm_up()
