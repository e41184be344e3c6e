"""`verified` under the small profile, on scripted models."""

import json

import pytest

from ragenta.schemas.questions import Choice, Hit, Passage, Question
from ragenta.schemas.requests import (
    Complete,
    Completion,
    Entail,
    Extract,
    Infer,
    Inference,
    Rerank,
    RerankMultilingual,
    ScoreWords,
    Span,
)
from ragenta.tasks.state import Effort
from ragenta.tasks.text.citations import strip_marks
from tests.tasks.scripted import ACCOUNTS, GIVRON, WHERE, ask, prompts, says, solve

LOCATED = "Givron is located in northern France."
POLICY = Passage(
    "p",
    "policy.md",
    "Shared accounts are not allowed. Backups are encrypted daily.\n\n"
    "Passwords require:\n\n- a minimum length of 12 characters\n- a digit\n- a capital letter",
)


def marks(words):
    def script(request):
        if isinstance(request, Extract) and words in request.texts[0]:
            start = request.texts[0].index(words)
            return [Span(start, start + len(words), 9)]

    return script


def confirms(words):
    def script(request):
        if isinstance(request, ScoreWords):
            return [5.0 if words in request.prompt.rpartition("answer: ")[2] else -5.0, 0.0]
        return Completion(words, -0.1) if isinstance(request, Complete) else marks(words)(request)

    return script


def test_a_fact_is_its_source_s_sentence_with_evidence_and_confidence():
    answer = solve(WHERE)[0].answer
    assert answer.answer == "Givron is located in northern France [1]."
    assert answer.claims[0].evidence == LOCATED and 0.5 < answer.confidence < 1
    assert (answer.value, answer.reason) == (None, None)


def test_each_score_has_its_own_column_and_each_drop_its_step():
    rows = {row.doc_id: row for row in solve(WHERE)[0].judgments}
    assert rows["g"].judge_score is None
    assert rows["g"].fused_score == pytest.approx(
        rows["g"].rerank_score + 0.3 * rows["g"].reader_score
    )
    assert (rows["g"].dropped_by, rows["c"].dropped_by) == (None, "rerank")


def test_an_abstention_gives_its_reason_and_the_nearest_passages():
    answer = solve("Who invented dynamite?")[0].answer
    assert (answer.status, answer.reason, answer.claims) == ("abstained", "not_stated", [])
    assert len(answer.passages) == 3 and answer.confidence is None
    assert ask(WHERE).reason == "nothing_found"
    assert solve("Who invented dynamite?", abstain=False)[0].answer.confidence < 0.3


def test_a_true_sentence_that_answers_another_question_is_no_answer():
    namesake = Passage("n", "n", "Lena Berg was born in Tartu.")
    doubting = lambda request: [-9.0, 0.0] if isinstance(request, ScoreWords) else None  # noqa: E731
    answer = ask("Where was Lena Voss born?", namesake, script=doubting)
    assert answer.status == "abstained" and answer.dropped[0].text == namesake.text


@pytest.mark.parametrize(
    ("question", "value", "start"),
    [
        ("Are backups encrypted daily?", True, "Yes: Backups are encrypted daily"),
        ("Are shared accounts allowed?", False, "No: Shared accounts are not allowed"),
        ("Do you require passwords of at least 14 characters?", False, "No: Passwords require"),
        ("Do you require passwords of at least 8 characters? If so, say more.", True, "Yes: "),
        ("Do you insure visitors against flooding?", None, "The documents do not answer"),
    ],
)
def test_yes_needs_support_and_no_needs_contradiction(question, value, start):
    def script(request):
        if isinstance(request, Infer) and "least 12" in request.claim:
            return [Inference(1, 0)]
        if isinstance(request, ScoreWords) and "shared" in request.prompt:
            return [-3.0, 0.0]

    answer = ask(question, POLICY, script=script)
    assert answer.value is value and answer.answer.startswith(start)
    assert len(answer.parts) == 1


def test_a_question_to_us_is_searched_for_as_our_statement():
    _, requests = solve("Do you encrypt your backups?", passages=[POLICY])
    assert requests[0].question == "We encrypt our backups."


def test_a_list_is_copied_whole():
    answer = ask("List what passwords require.", POLICY)
    assert answer.value == ["a minimum length of 12 characters", "a digit", "a capital letter"]
    sentence = Passage("s", "s", "The song was written by Pete Ham, Tom Evans and Al Roy.")
    answer = ask(
        "Who was the song written by?", sentence, script=marks("Pete Ham"), answer_as="list"
    )
    assert answer.value == ["Pete Ham", "Tom Evans", "Al Roy"]


def test_code_is_copied_whole():
    code = "```python\nimport os.path\nprint(sys.argv[1], x**2)\n```"
    manual = Passage("m", "m", f"Cats purr. To print the first argument, run:\n\n{code}")
    answer = ask("How do I print the first argument? Show me the code.", manual)
    assert code in answer.answer and "do not answer" not in answer.answer


@pytest.mark.parametrize(
    ("question", "text", "words", "value", "unit"),
    [
        (
            "How many arches has the viaduct?",
            "The viaduct has eleven granite arches.",
            "eleven",
            11,
            "arches",
        ),
        (
            "How much did the viaduct cost?",
            "The viaduct cost $17,003 million.",
            "$17,003",
            17_003_000_000,
            "USD",
        ),
        (
            "When was the viaduct opened?",
            "The viaduct opened on 3 May 1896.",
            "3 May 1896",
            "1896-05-03",
            None,
        ),
    ],
)
def test_a_value_in_prose_is_typed(question, text, words, value, unit):
    answer = ask(question, Passage("v", "v", text), script=marks(words))
    assert (answer.value, answer.unit) == (value, unit)


def test_a_pronoun_is_told_whom_it_is_about():
    life = Passage("l", "l", "Cats purr. She was born in Tartu.", "Lena Voss")
    answer = ask("Where was Lena Voss born?", life, script=confirms("Tartu"))
    assert answer.answer == "Lena Voss: She was born in Tartu [1]."


def test_the_choice_does_not_depend_on_its_label():
    for labels in ("AB", "BA"):
        choices = (Choice(labels[0], "Spain"), Choice(labels[1], "France"))
        answer = solve(Question(1, WHERE, choices, (GIVRON,)))[0].answer
        assert answer.choice == answer.value == labels[1]


def test_another_language_has_its_own_reranker_and_words():
    german = Passage("d", "d", "Katzen schnurren. Givron liegt im Norden von Frankreich.")
    state, requests = solve("Wo liegt die Stadt Givron?", passages=[german])
    assert state.answer.answer.startswith("Givron liegt im Norden")
    state, requests = solve(
        "Wer hat das Dynamit erfunden?",
        passages=[german],
        reranker="cross-encoder/ms-marco-MiniLM-L6-v2",
        multilingual_reranker="tests.fakes:FakeReranker",
    )
    assert {type(request) for request in requests} == {RerankMultilingual}
    assert state.answer.answer == "Die Dokumente beantworten diese Frage nicht."


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("The passage states that Givron is located in France.", "Givron is located in France."),
        ("Givron is located in France. It exports purple bananas.", "Givron is located in France."),
        ("Givron floats above Spain.", LOCATED),
        ("Givron is located.", LOCATED),
    ],
)
def test_the_writer_s_sentence_stands_only_if_it_holds_and_states_the_value(reply, text):
    def script(request):
        return says(predictor=reply)(request) or marks("France")(request)

    state, requests = solve(WHERE, script, instructions="Be brief.")
    assert [claim.text for claim in state.answer.claims] == [text]
    assert prompts(requests, "predictor")[0].endswith("Be brief.")


def test_without_the_readers_the_writer_answers_and_is_checked():
    def doubting(request):
        return [0.1] * len(request.premises) if isinstance(request, Entail) else None

    assert solve(WHERE, read=False)[0].answer.claims[0].evidence == LOCATED
    assert solve(WHERE, doubting, read=False)[0].answer.reason == "unsupported"
    answer = solve(WHERE, doubting, read=False, abstain=False)[0].answer
    assert (answer.status, answer.claims[0].support) == ("answered", 0.1)


THREE = (
    "Where is Givron located, and who painted the Mona Lisa, "
    "and who invented modern smokeless dynamite?"
)


def test_each_part_is_answered_or_said_to_be_open():
    answer = solve(THREE, search=True)[0].answer
    assert answer.answer == (
        "Givron is located in northern France [1]. Leonardo painted the Mona Lisa in 1503 [2]. "
        "The documents do not answer “who invented modern smokeless dynamite?”"
    )
    assert [part.coverage for part in answer.parts] == ["fully", "fully", "not"]
    assert [passage.doc_IDs for passage in answer.passages] == [["g"], ["m"]]


@pytest.mark.parametrize("profile", ["small", "large"])
def test_every_switch_works(profile):
    def answer(**switch):
        return solve(THREE, search=True, profile=profile, abstain=False, **switch)[0]

    state = answer(check_claims=False)
    assert (state.answer.parts, state.passes) == ([], 1)
    assert answer(follow_up_rounds=0).passes == 1
    assert answer(verify=False).answer.confidence is None
    assert "[1]" in answer().answer.answer and "[1]" not in answer(cite=False).answer.answer
    assert {row.rerank_score for row in answer(rerank=False).judgments} == {None}
    assert {row.judge_score for row in answer(judge=False).judgments} == {None}
    assert {row.reader_score for row in answer(read=False).judgments} == {None}
    assert answer(write=False).answer.answer == ""
    assert answer(retrieve=False).answer.passages == []


def test_a_deadline_leaves_the_question_whole():
    answer = solve(THREE, search=True, effort=Effort(follow_ups=False))[0].answer
    assert (answer.gave_up, len(answer.parts)) == (["follow_ups"], 1)


@pytest.mark.parametrize(
    ("second", "count"), [("Why should I avoid it?", 1), ("Why should I avoid Givron?", 2)]
)
def test_a_split_that_leaves_a_pronoun_dangling_is_not_used(second, count):
    split = says(claim_judge=json.dumps({"questions": [WHERE, second]}))
    state, _ = solve("Where is Givron located and why should I avoid it?", split)
    assert len(state.answer.parts) == count


def test_a_hop_cites_both_of_its_passages():
    born = Passage("b", "b", "Lena Voss was born in the village of Givron.", "Lena Voss")

    script = confirms("northern France")
    answer = ask("Where is the village where Lena Voss was born?", born, GIVRON, script=script)
    assert strip_marks(answer.answer) == f"{LOCATED} {born.text}"


@pytest.mark.parametrize("others", [0, 1, 2])
def test_other_sources_answers_are_added_only_on_request(others):
    towns = ["Arles", "Bonn", "Cork"]
    passages = [Passage(town, town, f"Lena Voss was born in {town}.") for town in towns]

    def script(request):
        return next(filter(None, (marks(town)(request) for town in towns)), None)

    settings = {"other_answers": others} if others else {}
    answer = ask("Where was Lena Voss born?", *passages, script=script, **settings)
    expected = " Another source says: ".join(each.text for each in passages[: 1 + others])
    assert strip_marks(answer.answer) == expected


def test_a_figure_about_something_else_is_not_compared():
    def script(request):
        return [-3.0, 0.0] if isinstance(request, ScoreWords) else None

    logs = Passage("l", "l", "We keep logs for 90 days. We do not keep backups.")
    assert ask("Do you keep backups for at least 30 days?", logs, script=script).value is not True


def test_what_the_source_cannot_settle_is_not_answered():
    undated = Passage("u", "u", "| | Total |\n| --- | --- |\n| Revenue | 7 |")
    assert ask("What was revenue in 2023?", ACCOUNTS, undated).status == "abstained"
    assert ask("Which had more revenue, Acme or Apex?", ACCOUNTS).status == "abstained"
    insured = Passage("i", "i", "Our insurance coverage is at least adequate.")
    assert ask("Is your insurance coverage at least $5 million?", insured).status == "abstained"


def test_a_choice_between_opposites_is_no_yes_or_no_question():
    town = Passage("w", "w", "Wellington is in the north island.")
    assert ask("is wellington in the north or south island", town).value is None


@pytest.mark.parametrize(
    ("reader", "check", "calls"),
    [(12, 5.0, []), (-9, -1.0, [ScoreWords]), (-9, 5.0, [ScoreWords, Complete])],
)
def test_the_reasoner_is_asked_only_in_doubt(reader, check, calls):
    def script(request):
        if isinstance(request, Extract):
            return [Span(21, 36, reader)] if "northern" in request.texts[0] else [Span(0, 0, -20)]
        return [check, 0.0] if isinstance(request, ScoreWords) else None

    requests = solve(WHERE, script, [Passage("u", "u", LOCATED)])[1]
    assert [type(each) for each in requests if isinstance(each, ScoreWords | Complete)] == calls


def test_a_long_sentence_is_cut_at_a_clause_and_never_reworded():
    filler = ", ".join(["as the parties have agreed in writing"] * 8)
    clause = Passage("c", "c", f"Givron is located in northern France, {filler}.")
    state, requests = solve(WHERE, marks("northern France"), [clause])
    [claim] = state.answer.claims
    assert claim.text.startswith(LOCATED[:-1]) and claim.text.endswith("in writing …")
    assert len(claim.text.split()) <= 45 and not prompts(requests, "predictor")


def test_a_statement_is_tested_on_the_clause_with_its_rarer_words():
    common = [f"The receiving party keeps confidential information {k} days." for k in range(6)]
    contract = Passage("c", "c", " ".join([*common, "Nobody may decompile software."]))
    statement = "The receiving party may decompile confidential software."
    requests = solve(statement, passages=[contract], answer_as="yes_no")[1]
    [tested] = (each for each in requests if isinstance(each, Infer))
    assert tested.premises[0] == "Nobody may decompile software."
    assert not any(isinstance(each, ScoreWords) for each in requests)


@pytest.mark.parametrize(("best", "reranked"), [(9.0, 8), (-2.0, 20)])
def test_later_hits_are_reranked_only_if_the_first_are_poor(best, reranked):
    class Search:
        async def search(self, query, top_k):
            return [Hit(Passage(str(k), str(k), LOCATED), 1 - k / 100) for k in range(top_k)]

    def script(request):
        return [best] * len(request.texts) if isinstance(request, Rerank) else None

    rows = solve(WHERE, script, search=Search(), follow_up_rounds=0)[0].judgments
    assert sum(row.rerank_score is not None for row in rows) == reranked and len(rows) == 20


def test_a_long_passage_is_reranked_by_its_fitting_sentences():
    long = Passage("l", "l", "Cats purr when they are content. " * 60 + LOCATED)
    state, requests = solve(WHERE, passages=[long])
    assert requests[0].texts[0].endswith(LOCATED) and len(requests[0].texts[0].split()) <= 130
    assert state.answer.claims[0].evidence == LOCATED


def test_a_sentence_about_another_period_is_less_sure():
    def sureness(period):
        report = Passage("r", "r", f"Revenue was $14 billion in {period}. It is 2023 or Q2.")
        question = "What was revenue in the second quarter of 2023?"
        state = solve(question, marks("$14 billion"), [report], abstain=False)[0]
        return state.asked[0].finding.signals["other_date"], state.answer.confidence

    (same, high), (other, low) = sureness("Q2 2023"), sureness("Q4 2023")
    assert (same, other) == (0, 1) and low < high
