"""Messages agree in number and article."""

from tests.support.rounds import win
from tests.support.sheets import statement


def test_one_resolved_finding_is_told_in_the_singular(cutcard, history, dashboard):
    cutcard("import", file := history(win(paid=17), win("other", 16)))
    dashboard.make_good("/round?id=r")
    told = " ".join(cutcard("import", file).out.split())
    assert "1 has been adjusted or accepted, and 1 is unresolved" in told


def test_a_row_is_named_with_the_right_article(cutcard):
    assert "an adjustment has to name one" in cutcard("import", statement("1 adjustment 3 -")).err
