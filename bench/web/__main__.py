"""Times Mortar in headless Chromium, and prints the tables of docs/web.md."""

import argparse
from pathlib import Path

import chromium
from playwright.sync_api import sync_playwright

from bench.web import models, overhead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["overhead", "models"], help="one of the two tables")
    parser.add_argument("--image", type=Path, help="for OCR; the default is the demo's sample")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    with sync_playwright() as playwright:
        browser = chromium.launch(playwright, [])
        if args.only != "models":
            overhead.print_table(browser, args.image, args.rounds)
        if args.only != "overhead":
            models.print_table(browser, args.rounds)


if __name__ == "__main__":
    main()
