from ragenta.schemas.settings import Settings
from ragenta.workers.storage.plan import deciding_settings


def test_a_service_s_rate_may_change_on_resuming_but_not_its_index():
    def deciding(**service):
        return deciding_settings(Settings(index="a", indexes={"a": {"pinecone": service}}))

    assert deciding(index="x") == deciding(index="x", queries_per_second=1) != deciding(index="y")


def test_an_empty_corpus_is_no_corpus():
    assert deciding_settings(Settings(corpus="")) == deciding_settings(Settings())
