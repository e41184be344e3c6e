from types import SimpleNamespace

import pytest

from ragenta.tasks.retrieval.within import Catalog


@pytest.mark.parametrize(
    ("entry", "meant", "other"),
    [
        ("Deals [2024]/*.pdf", "Deals [2024]/a.pdf", "Deals 2/a.pdf"),
        ("*[draft]*", "x/[draft] a.pdf", "x/told.pdf"),
        ("report[1].pdf", "x/report[1].pdf", "y/report1.pdf"),
        ("x/q[12].pdf", "x/q1.pdf", "x/q3.pdf"),
        ("a\\b/", "a\\b/c.md", "a/b/d.md"),
        ("a\\b", "a/b/d.md", "a/c.md"),
        ("./", "./a.md", "b/c.md"),
        ("caf\u00e9/", "caf\u00e9/a.md", "cafe\u0301/b.md"),
    ],
)
def test_a_name_comes_before_its_look_alikes(entry, meant, other):
    backend = SimpleNamespace(documents=lambda: {meant, other}, corpora=dict)
    assert Catalog([backend]).select([entry]) == {meant}
