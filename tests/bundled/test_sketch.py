"""The picture of a walk through a forest."""

from support import ROOT, teachers_module


def test_a_large_forest_is_drawn_only_where_it_was_walked():
    text = (ROOT / "testcases/skumleskogen/forests/thicket.json").read_text("utf-8")
    game = teachers_module("skumleskogen", "world").World(text)
    assert len(game.forest.nodes) > 100
    assert game.picture().width < 300
    game.visited = set(game.forest.nodes)
    game.here = game.forest.order[-1]
    assert game.picture().width < 700
