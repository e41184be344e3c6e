"""Retakes report.png from the example run: `python docs/images/retake.py REPORT [QUESTION_ID]`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright


def retake(report: str, question: str = "4") -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1000}, offline=True)
        page.goto(f"{Path(report).resolve().as_uri()}#view=questions&id={question}")
        page.locator("#evidence mark").first.wait_for()
        page.screenshot(path=Path(__file__).with_name("report.png"))


if __name__ == "__main__":
    retake(*sys.argv[1:])
