"""How close a reading is to the true text. Case and Unicode compatibility forms are ignored."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

RIGHT_FROM = 0.97


@dataclass
class Overlap:
    """Items that truth and reading share, as multisets."""

    shared: int = 0
    total: int = 0

    def add(self, truth: Iterable[str], reading: Iterable[str]) -> None:
        expected, found = Counter(truth), Counter(reading)
        self.shared += (expected & found).total()
        self.total += expected.total() + found.total()

    def f1(self) -> float:
        return 2 * self.shared / self.total if self.total else 1.0


@dataclass
class Scores:
    word_f1: float
    char_f1: float
    in_order: float
    right: int


def split_words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).upper().split()


def score(pairs: Sequence[tuple[str, str]]) -> Scores:
    """Scores pairs of true and read text, one pair for each file."""
    words, characters = Overlap(), Overlap()
    ordered = expected = right = 0
    for true_text, read_text in pairs:
        true_words, read_words = split_words(true_text), split_words(read_text)
        words.add(true_words, read_words)
        truth, reading = "".join(true_words), "".join(read_words)
        characters.add(truth, reading)
        matches = SequenceMatcher(a=truth, b=reading, autojunk=False).get_matching_blocks()
        matched = sum(match.size for match in matches)
        # On a blank page, anything read counts against the reader.
        size = len(truth or reading)
        ordered += matched
        expected += size
        right += matched >= RIGHT_FROM * size
    return Scores(words.f1(), characters.f1(), ordered / expected if expected else 1.0, right)
