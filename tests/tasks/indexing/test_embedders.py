import json
from pathlib import Path

import pytest

from ragenta.schemas.settings import Settings
from ragenta.tasks.indexing.embedders import MULTILINGUAL, with_embedder
from ragenta.workers.search.opening import named_index
from tests.search.documents import pdf

DEFAULT = Settings().embedder
GERMAN = "Der Hafen wurde von der Stadt gebaut, und die Boote sind im Winter nicht auf dem Wasser."
ENGLISH = "The harbour was built by the town, and the boats are out of the water for the winter."


def settings_for(tmp_path, text, **more):
    (tmp_path / "docs").mkdir(exist_ok=True)
    (tmp_path / "docs/a.pdf").write_bytes(pdf(text))
    return Settings(corpus=str(tmp_path / "docs"), index_cache=str(tmp_path / "cache"), **more)


def build(folder, embedder):
    Path(folder).mkdir(parents=True)
    Path(folder, "dense.json").write_text(json.dumps({"embedder": embedder}))


@pytest.mark.parametrize(
    ("text", "questions", "embedder"),
    [
        (ENGLISH, ["Who built it?"], DEFAULT),
        (GERMAN, ["Who built it?"], MULTILINGUAL),
        (ENGLISH, ["Wer hat den Hafen gebaut?"], MULTILINGUAL),
    ],
)
def test_the_documents_and_the_questions_choose(tmp_path, text, questions, embedder):
    assert with_embedder(settings_for(tmp_path, text), questions).embedder == embedder


def test_a_named_embedder_stays(tmp_path):
    assert with_embedder(settings_for(tmp_path, GERMAN, embedder=DEFAULT)).embedder == DEFAULT


def test_a_corpus_that_has_an_index_is_not_embedded_again(tmp_path):
    settings = settings_for(tmp_path, GERMAN)
    build(named_index(settings).embedded, DEFAULT)
    assert with_embedder(settings).embedder == DEFAULT


@pytest.mark.parametrize(("built", "used"), [(MULTILINGUAL, MULTILINGUAL), ("os:system", DEFAULT)])
def test_an_index_can_ask_only_for_one_of_the_two(tmp_path, built, used):
    build(tmp_path / "index", built)
    assert with_embedder(Settings(index=str(tmp_path / "index"))).embedder == used


def test_a_keyword_search_needs_no_other_embedder(tmp_path):
    assert with_embedder(settings_for(tmp_path, GERMAN, alpha=0)).embedder == DEFAULT
