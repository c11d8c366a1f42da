"""What a real Jupyter kernel shows for the value that ends a cell."""

import pytest

CELLS = {
    "model": "import functree as ft\nfrom tests.render.samples import BOOSTED as model\nmodel",
    "text": "ft.to_text(model)",
    "figure": "ft.to_svg(model)",
    "page": "ft.to_html(model)",
    "rules": "ft.rules(model)",
    "why": "ft.explain(model, [1, 1, 1])",
    "scores": "ft.evaluate(model, [[1, 1, 1], [0, 0, 0]], ['no', 'no'])",
}


@pytest.mark.toolchain
def test_models_figures_and_scores_display_as_themselves(request):
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    notebook = new_notebook(cells=[*map(new_code_cell, CELLS.values())])
    folder = {"metadata": {"path": str(request.config.rootpath)}}
    NotebookClient(notebook, resources=folder, startup_timeout=300).execute()
    shown = {name: cell.outputs[-1].data for name, cell in zip(CELLS, notebook.cells, strict=True)}
    assert shown["model"]["text/html"].startswith("<iframe")
    assert shown["page"]["text/html"].startswith("<iframe")
    assert shown["figure"]["image/svg+xml"].startswith("<svg")
    assert "<table>" in shown["scores"]["text/html"]
    for name, start in {"text": "Classification", "rules": "Tree 0 [1]", "why": "y = no"}.items():
        assert shown[name]["text/plain"].startswith(start)
        assert shown[name]["text/plain"].count("\n") >= 4
    assert all(len(data["text/plain"]) < 1000 for data in shown.values())
