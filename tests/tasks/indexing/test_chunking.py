import time

from hypothesis import given
from hypothesis import strategies as st

from ragenta.tasks.indexing.chunking import Chunker
from ragenta.tasks.indexing.splitting import split_text
from ragenta.workers.io.corpus.sources import Source
from tests.search.documents import count_tokens, cut


def words(texts):
    return [len(text.split()) for text in texts]


def characters(texts):
    return [len(text) for text in texts]


pieces = st.sampled_from(
    ["Word", "a", " ", " ", ". ", "\n", "\n\n", "? ", "。", "深", "x" * 50, '"']
)


@given(
    st.lists(pieces, max_size=200).map("".join) | st.text(),
    st.integers(1, 40),
    st.sampled_from([words, characters]),
)
def test_chunks_fit_and_lose_nothing(text, budget, count):
    chunks = split_text(text, budget, count)
    assert all(0 < size <= budget for size in count(chunks))
    assert all(chunk in text for chunk in chunks)
    assert "".join("".join(chunks).split()) == "".join(text.split())


def test_chunks_end_at_sentences_and_are_of_like_length():
    text = " ".join(f"Dr. Lee saw bird {n} today." for n in range(11))
    chunks = split_text(text, 60, words)
    assert words(chunks) == [36, 30]
    assert all(chunk.startswith("Dr.") and chunk.endswith("today.") for chunk in chunks)


def test_the_title_leaves_less_room():
    source = Source("a", "a", "One two three. " * 10, title="A title of five words")
    assert words(chunk.text for chunk in Chunker(words, 32).cut(source).chunks) == [15, 15]


def test_a_book_and_an_endless_word_take_little_time():
    began = time.process_time()
    assert len(split_text("A short sentence is here. " * 100_000, 500, words)) == 1000
    assert max(map(len, split_text("x" * 2_000_000, 500, words))) <= 6000
    assert time.process_time() - began < 20


def test_a_huge_paragraph_with_quotes_takes_little_time():
    text = 'The line opened in May. It was (quite) long. She said "yes". ' * 50_000
    began = time.process_time()
    assert " ".join(split_text(text, 400, words)) == text.strip()
    assert time.process_time() - began < 5


def test_a_section_starts_a_chunk_and_a_bare_heading_is_not_lost():
    text = (
        "# Guide\n## Fares\n### Children\nHalf.\n\n- Bikes\n- Dogs\n### Groups\n## Times\nHourly."
    )
    assert [chunk[1:] for chunk in cut("a.md", text).chunks] == [
        ("Half.\n\n- Bikes\n- Dogs", "Fares > Children"),
        ("Groups", "Fares"),
        ("Hourly.", "Times"),
    ]


def test_each_chunk_of_a_table_repeats_its_caption_header_and_group():
    rows = [f"| Pier {number} | {number} |" for number in range(24)]
    lines = ["| North |  |", *rows[:12], "| South |  |", *rows[12:]]
    head = "Fees (in thousands)\n| Pier | Fee |\n| --- | --- |\n"
    chunks = cut("a.md", head.replace("\n", "\n\n", 1) + "\n".join(lines), budget=60).chunks
    assert len(chunks) > 3
    assert [line for chunk in chunks for line in chunk.text.split("\n") if line in rows] == rows
    for chunk in chunks:
        assert chunk.text.startswith(head) and count_tokens([chunk.text])[0] <= 60
        label, first, *rest = chunk.text.removeprefix(head).split("\n")
        assert label == ("| North |  |" if first in rows[:12] else "| South |  |")
        assert [first, *rest][-1] in rows


def test_a_row_too_long_for_a_chunk_is_cut_with_its_key_and_names():
    names, values = [f"n{n}" for n in range(30)], [f"v{n}" for n in range(29)] + ["Word. " * 80]
    chunks = cut("a.csv", f"Key,{','.join(names)}\nSkarra,{','.join(values)}", budget=60).chunks
    pairs = []
    for chunk in chunks:
        assert count_tokens([chunk.text])[0] <= 60
        for table in chunk.text.split("\n\n"):
            header, _, row = (line[2:-2].split(" | ") for line in table.split("\n"))
            assert (header[0], row[0]) == ("Key", "Skarra")
            pairs += zip(header[1:], row[1:], strict=True)
    assert pairs[:29] == list(zip(names, values, strict=True))[:29]
    assert sum(value.count("Word.") for name, value in pairs if name == "n29") == 80


def test_code_is_cut_only_when_it_must_be_and_then_between_lines():
    code = "\n".join(f"    step({number})" for number in range(8))
    text = f"{'Some words here. ' * 8}\n\n```\n{code}\n```"
    assert f"```\n{code}\n```" in [chunk.text for chunk in cut("a.md", text, budget=50).chunks]
    parts = [chunk.text for chunk in cut("a.md", f"```\n{code}\n```", budget=25).chunks]
    assert "\n".join(part.removeprefix("```\n").removesuffix("\n```") for part in parts) == code
