"""Cut text of any script into words."""

import unicodedata
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

# These scripts put no space between words, or none between a word and its endings.
_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_UNSPACED = "".join(rf"\p{{{script}}}" for script in _SCRIPTS)
_LETTERS_IN_A_WORD = 2.5  # Of such a script.


def tokenize(texts: Iterable[str]) -> list[str]:
    """In lower case, with spaces between the words and no punctuation but `!` and `?`.

    An emoji, a sign, and a letter of a script without spaces each count as a word.
    """
    folded = pa.array([unicodedata.normalize("NFKC", text).casefold() for text in texts], "utf8")
    for pattern, replacement in (
        ("['’]", ""),
        (rf"[{_UNSPACED}\pS!?]\pM*", r" \0 "),
        (r"[^\pL\pM\pN\pS!?]+", " "),
    ):
        folded = pc.replace_substring_regex(folded, pattern, replacement)
    return list(folded.to_pylist())


def mean_words(texts: Iterable[str]) -> float:
    """As a reader would count them: a code or an address with no space in it is one."""
    cells = pa.array(list(texts), "utf8")
    letters = pc.mean(pc.count_substring_regex(cells, f"[{_UNSPACED}]")).as_py()
    words = pc.mean(pc.count_substring_regex(cells, rf"\S*[^\PL{_UNSPACED}]\S*")).as_py()
    return float(words + letters / _LETTERS_IN_A_WORD)
