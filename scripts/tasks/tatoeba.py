"""The Tatoeba pairs in simplified characters, split by English sentence, and BLEU on them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import zip_longest

import opencc
import sacrebleu

import course_lib as cl

Sentences = dict[str, list[str]]  # each English sentence, with all its translations


def part_of(english: str) -> str:
    """ "test" (4%), "dev" (2%) or "train". Sentences alike but for case and marks stay together."""
    letters = re.sub(r"\W", "", english.lower())
    lot = int(hashlib.sha256(letters.encode()).hexdigest(), 16) % 100
    return "test" if lot < 4 else "dev" if lot < 6 else "train"


@cache
def sentences(part: str) -> Sentences:
    """One part of the data."""
    simplify, found = opencc.OpenCC("tw2s").convert, defaultdict(list)
    for english, chinese in cl.data.tatoeba():
        if part_of(english) == part:
            found[english].append(simplify(chinese))
    return dict(found)


def bleu(translations: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """sacrebleu's corpus BLEU with its zh tokenizer. A sentence may have several references."""
    streams = [list(stream) for stream in zip_longest(*references)]
    return sacrebleu.BLEU(tokenize="zh").corpus_score(translations, streams).score
