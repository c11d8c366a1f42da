import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given

import functree as ft
from functree.analysis.wording import label_text
from functree.testing import COMBINES, models
from tests.analysis.by_hand import chain, with_awkward_text
from tests.support import tool


def drawn(source):
    ran = subprocess.run(
        [tool("dot"), "-Tsvg"], input=source.encode(), capture_output=True, check=True
    )
    return ElementTree.fromstring(ran.stdout)


@pytest.mark.toolchain
@given(models(max_depth=3, combines=COMBINES, decisions=True))
def test_graphviz_draws_every_node_and_edge(model):
    groups = [group.get("class") for group in drawn(ft.to_dot(model)).iterfind(".//{*}g")]
    nodes = sum(len(nodes.kind) for nodes in model.nodes)
    assert (groups.count("node"), groups.count("edge")) == (nodes, nodes - len(model.trees))


@pytest.mark.toolchain
def test_text_stays_text():
    model = with_awkward_text()
    texts = {text.text for text in drawn(ft.to_dot(model)).iterfind(".//{*}text")}
    assert set(map(label_text, model.schema.names + model.schema.classes)) <= texts


def test_a_deep_chain_is_written_whole_or_to_a_depth():
    model = chain(5000)
    assert ft.to_dot(model).count(" -> ") == 9998
    shallow = ft.to_dot(model, max_depth=2)
    assert shallow.count(" -> ") == 4
    assert "… 4,998 leaves" in shallow
