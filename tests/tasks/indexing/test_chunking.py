import time

from hypothesis import given
from hypothesis import strategies as st

from ragenta.tasks.indexing.chunking import Chunker
from ragenta.tasks.indexing.splitting import split_text
from ragenta.workers.io.corpus.sources import Source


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
