from ragenta.schemas.settings import Settings
from ragenta.workers.storage.plan import Plan, deciding_settings


def test_a_service_s_rate_may_change_on_resuming_but_not_its_index():
    def deciding(**service):
        return deciding_settings(Settings(index="a", indexes={"a": {"pinecone": service}}))

    assert deciding(index="x") == deciding(index="x", queries_per_second=1) != deciding(index="y")


def test_an_empty_corpus_is_no_corpus():
    assert deciding_settings(Settings(corpus="")) == deciding_settings(Settings())


def test_a_setting_that_a_run_predates_was_at_its_default():
    def settings(**service):
        return Settings(index="a", indexes={"a": {"pinecone": {"index": "x", **service}}})

    stored = deciding_settings(settings())
    del stored["top_k"], stored["indexes"]["pinecone"]["page_field"]
    plan = Plan(input_path="q", input_hash="0", questions=1, shard_size=1, settings=stored)
    assert not plan.differences("0", settings())
    assert plan.differences("0", settings(page_field="sheet"))
