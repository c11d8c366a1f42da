"""Runs what `graph_cases.py` wrote, with nothing but NumPy and some onnxruntime.

Usage: python replay_graphs.py FILE
"""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime


def check(graph, inputs, due):
    """Each output is due exactly, or within a relative and an absolute tolerance."""
    feed = {name: np.array(*column) for name, column in inputs.items()}
    for threads in (1, 2):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(graph, options)
        # The runtime takes another path for one row, for a few, and for many.
        for rows in (slice(0), slice(1, 2), slice(20), slice(None)):
            found = session.run(None, {name: column[rows] for name, column in feed.items()})
            for output, (expected, relative, absolute) in zip(found, due, strict=True):
                if relative and len(output):
                    with np.errstate(over="ignore"):
                        rounded = np.array(expected[rows], output.dtype)
                    np.testing.assert_allclose(output, rounded, relative, absolute)
                else:
                    assert repr(output.tolist()) == repr(expected[rows]), f"on {threads} threads"


def main(path):
    cases, failures = pickle.loads(Path(path).read_bytes()), 0
    threading.stack_size(512 * 1024)  # on which a deep tree must load
    with ThreadPoolExecutor(1) as pool:
        for name, *case in cases:
            if error := pool.submit(check, *case).exception():
                failures += 1
                print(f"  {name}: {type(error).__name__}: {error!s:.600}")
    print(f"onnxruntime {onnxruntime.__version__}: {len(cases) - failures} of {len(cases)} agree")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
