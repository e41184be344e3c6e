import numpy as np
import pytest
from scipy.special import logit

from ragenta.schemas.errors import InputError
from ragenta.schemas.requests import Embed, Entail, Extract, Infer, Rerank
from ragenta.schemas.settings import Settings
from ragenta.schemas.settings.method import model_names
from ragenta.workers.encoders import Encoders

pytestmark = pytest.mark.model

FACT = "The harbour was built by Marit Halloran in 1896."
OTHER = "Cats purr when they are content. "
# The fact lies past the models' 512 tokens.
BURIED = OTHER * 75 + FACT
QUESTION = "Who built the harbour?"


@pytest.fixture(scope="module")
def run():
    encoders = Encoders(Settings())
    return lambda request: encoders.run([request])[0]


def test_embedder(run):
    [query] = np.array(run(Embed((QUESTION,), "query")))
    fact, other = np.array(run(Embed((FACT, OTHER), "passage")))
    assert np.linalg.norm(query) == pytest.approx(1, abs=1e-4)
    assert query @ fact > query @ other


def test_reranker_reads_a_long_passage_whole(run):
    # Cut at 512 tokens, the last two would be the same text.
    fact, buried, filler = run(Rerank(QUESTION, (FACT, BURIED, OTHER * 76)))
    assert fact > buried > filler + 0.3


def test_reader_points_into_a_long_passage(run):
    buried, other = run(Extract(QUESTION, (BURIED, OTHER)))
    assert BURIED[buried.start : buried.end] == "Marit Halloran"
    assert buried.score > 0 > other.score


def test_verifier_reads_a_long_passage_whole(run):
    fact, buried, other = run(Entail("Marit Halloran built the harbour.", (FACT, BURIED, OTHER)))
    assert min(fact, buried) > 0.5 > other


def test_a_classifier_can_verify_only_if_it_knows_entailment():
    request = Entail("Marit Halloran built the harbour.", (FACT, OTHER))
    [[fact, other]] = Encoders(Settings(verifier="cross-encoder/nli-deberta-v3-xsmall")).run(
        [request]
    )
    assert fact > 0.5 > other
    with pytest.raises(InputError, match="entailment"):
        Encoders(Settings(verifier=Settings().reranker)).run([request])


def test_verifiers_vote_where_the_first_is_unsure(run):
    request = Entail("Marit Halloran built the harbour alone, by hand.", (FACT,))
    names = model_names(Settings().verifier)
    [[first]], [[second]] = (Encoders(Settings(verifier=name)).run([request]) for name in names)
    [both] = run(request)
    assert 0.1 < first < 0.9
    assert logit(both) == pytest.approx(0.8 * logit(first) + 0.2 * logit(second), abs=1e-3)


def test_int8_stays_close_to_float32(run):
    request = Rerank(QUESTION, (FACT, OTHER))
    [plain] = Encoders(Settings(dtype="float32")).run([request])
    assert run(request) == pytest.approx(plain, abs=0.1)


def test_a_score_is_the_same_alone_and_beside_others(run):
    texts = (FACT, OTHER * 9, FACT * 5)
    assert run(Rerank(QUESTION, texts)) == [run(Rerank(QUESTION, (each,)))[0] for each in texts]


def test_a_classifier_s_remembered_positions_change_nothing(monkeypatch):
    settings = Settings(classifier="cross-encoder/nli-deberta-v3-xsmall")
    request = Infer("Marit Halloran built the harbour.", (FACT, OTHER))
    quick = Encoders(settings).run([request])
    monkeypatch.setattr("ragenta.workers.encoders.loading.take_shortcuts", lambda model: None)
    assert Encoders(settings).run([request]) == quick


def test_a_model_without_work_is_never_rounded(monkeypatch):
    monkeypatch.setattr("ragenta.workers.engines.int8.quantize", None)
    assert Encoders(Settings()).identity("reranker").name == Settings().reranker
