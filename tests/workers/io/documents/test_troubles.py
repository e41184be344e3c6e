"""Small model-made files, each after a public bug report of another tool."""

import json
import shutil
from pathlib import Path

import pytest

from tests.search.documents import chunks_in

FOLDER = Path(__file__).parents[3] / "fixtures" / "troubles"
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_a_troublesome_file_is_read_as_its_author_meant(name):
    if "scan" in name and not shutil.which("tesseract"):
        pytest.skip("Tesseract is not installed")
    texts = [
        f"{title}\n{chunk.section}\n{chunk.text}" for _, title, chunk in chunks_in(FOLDER / name)
    ]
    passages = [" ".join(text.split()) for text in texts]
    lines = "\n".join(texts).splitlines()
    for key, places in (("must_contain", passages), ("same_line", lines)):
        for together in CASES[name].get(key, []):
            assert any(all(each in place for each in together) for place in places), together
    for wrong in CASES[name].get("must_not_contain", []):
        assert not any(wrong in passage for passage in passages)


@pytest.mark.parametrize(
    ("company", "row", "column", "value"),
    [
        ("COSTCO", "TOTAL ASSETS", "November 20, 2022", "$66,027"),
        ("COSTCO", "TOTAL ASSETS", "August 28, 2022", "$64,166"),
        ("COSTCO", "Merchandise inventories", "August 28, 2022", "17,907"),
        ("COSTCO", "Membership fees", "12 Weeks Ended November 21, 2021", "946"),
        ("COSTCO", "Total revenue", "12 Weeks Ended November 20, 2022", "54,437"),
        ("COSTCO", "Cash and cash equivalents", "November 20, 2022", "$10,856"),
        ("EBAY", "Total assets", "December 31, 2022", "$20,850"),
        ("EBAY", "Total assets", "March 31, 2023", "$20,004"),
        ("EBAY", "Goodwill", "March 31, 2023", "4,287"),
        ("EBAY", "Net revenues", "Three Months Ended March 31, 2022", "$2,483"),
        ("EBAY", "Net revenues", "First Quarter 2022", "$2,483"),
        ("EBAY", "Cash and cash equivalents", "March 31, 2023", "$2,082"),
        ("INTEL", "Net revenue", "Three Months Ended Dec 31, 2022", "$14,042"),
        ("INTEL", "Net revenue", "Twelve Months Ended Dec 25, 2021", "$79,024"),
        ("INTEL", "Research and development", "Twelve Months Ended Dec 31, 2022", "17,528"),
        ("INTEL", "Research and development", "Three Months Ended Dec 25, 2021", "4,049"),
        ("INTEL", "Total assets", "Dec 25, 2021", "$168,406"),
        ("INTEL", "Cash and cash equivalents", "Dec 31, 2022", "$11,144"),
        ("INTEL", "Goodwill", "Dec 31, 2022", "27,591"),
        ("INTEL", "Goodwill", "Dec 25, 2021", "26,963"),
    ],
)
def test_a_filings_cell_stands_under_its_header_with_its_scale(cells, company, row, column, value):
    found = [cell[3:] for cell in cells if cell[:3] == (company, row, column)]
    assert found
    assert all(shown == value and "in millions" in caption.lower() for shown, caption in found)


@pytest.fixture(scope="module")
def cells(shared_data):
    found = []
    for name, _, chunk in chunks_in(shared_data / "filings" / "documents"):
        for block in chunk.text.split("\n\n"):
            lines = block.splitlines()
            caption = " ".join(line for line in lines if not line.startswith("|"))
            rows = [line[2:-2].split(" | ") for line in lines if line.startswith("|")]
            for row in rows[2:]:
                for column, value in zip(rows[0], row, strict=True):
                    found.append((name.partition("_")[0], row[0], column, value, caption))
    return found
