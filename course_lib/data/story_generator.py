"""Tiny stories, generated from a seed, in which we know the right answers.

Three kinds of word can be worked out from what came before:
a language (from where that person grew up), a shopping list (it is read out a second time),
and what happens at a bank (from the river or the money mentioned earlier).
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from course_lib import seeds
from course_lib.config import Config
from course_lib.data.tokenizer import Tokenizer, word_tokenizer
from course_lib.errors import check_choice, check_count
from course_lib.memory import check_memory

NAMES = "Mia Omar Lena Ravi Sara Hugo Nina Ivan Aiko Leo Zara Tom Ada Kofi Rosa Ben".split()
LANGUAGES = {
    "France": "French",
    "Spain": "Spanish",
    "Italy": "Italian",
    "Germany": "German",
    "China": "Chinese",
    "Japan": "Japanese",
    "Korea": "Korean",
    "Greece": "Greek",
    "Poland": "Polish",
    "Turkey": "Turkish",
    "Sweden": "Swedish",
    "Brazil": "Portuguese",
}
GROCERIES = (
    "apples bread milk rice eggs tea beans cheese honey salt soap onions pears butter coffee "
    "lemons nuts oil plums sugar carrots figs flour grapes jam noodles olives peas pepper soup"
).split()
# For each sense of "bank": how the story opens, and what follows the word.
BANKS = {
    "river": (
        ["{} walked along the river.", "{} rowed a boat down the river.", "The river was wide."],
        ["watched the ducks.", "caught a fish.", "sat in the grass."],
    ),
    "money": (
        ["{} needed some money.", "{} counted the money twice.", "The money was late."],
        ["asked for a loan.", "opened an account.", "paid the bill."],
    ),
}
_SLOTS = {
    "animal": ["cat", "dog", "bird", "horse", "fox", "goat"],
    "look": ["small", "old", "quiet", "brown", "happy", "sleepy"],
    "did": ["slept", "waited", "played", "ran", "hid", "rested"],
    "place": ["garden", "kitchen", "market", "station", "forest", "park"],
    "weather": ["cold", "warm", "windy", "bright", "grey", "calm"],
}
# Sentences that tell nothing, by their length in tokens. They put distance between two words.
_FILLERS = {
    3: "It rained.",
    4: "The {animal} {did}.",
    5: "The day was {weather}.",
    6: "The {look} {animal} {did} again.",
    7: "The {animal} {did} in the {place}.",
    8: "The {look} {animal} {did} near the {place}.",
}
_LEAD_INS = {0: "", 1: "Now ", 2: "These days "}  # make up a gap too short for a sentence
_GREW_UP, _SPEAKS = "{} grew up in {}.", "{} speaks"
_BOUGHT, _UNPACKED = "{} bought {}.", "At home {} unpacked {}."
_AT_THE_BANK = "{} went to the bank and"
MIN_DISTANCE = 4  # "France. Mia speaks French"


@dataclass(frozen=True)
class Story:
    """A story, cut just before a word that can be worked out."""

    prompt: str
    answer: str  # the word that comes next
    rest: str  # what follows the answer
    clue: str  # the earlier word that gives it away

    @property
    def text(self) -> str:
        """The whole story."""
        return f"{self.prompt} {self.answer}{self.rest}"


def language_story(seed: int, distance: int = 12, people: int = 1) -> Story:
    """Who grew up where, and speaks what. The language comes `distance` tokens after the country.

    With two people, the other one's country comes before the clue or, given room, after it.
    """
    check_count("distance", distance, least=MIN_DISTANCE)
    check_choice("people", people, (1, 2))
    rng = seeds.python_generator(seed)
    (name, other), (country, elsewhere) = rng.sample(NAMES, 2), rng.sample(list(LANGUAGES), 2)
    facts, gap, rest = [_GREW_UP.format(name, country)], distance - MIN_DISTANCE, "."
    if people == 2:
        fact = _GREW_UP.format(other, elsewhere)
        after = gap >= len(_words(fact)) and rng.random() < 0.5
        facts.insert(int(after), fact)
        gap -= len(_words(fact)) * after
        rest += f" {_SPEAKS.format(other)} {LANGUAGES[elsewhere]}."
    prompt = f"{' '.join(facts)} {_filler(rng, gap)}{_SPEAKS.format(name)}"
    return Story(prompt, LANGUAGES[country], rest, clue=country)


def shopping_story(seed: int, items: int = 5) -> Story:
    """A list, and the same list again. The answer is its last item, and the clue the one before."""
    check_choice("items", items, range(2, len(GROCERIES) + 1))
    rng = seeds.python_generator(seed)
    name, things = rng.choice(NAMES), rng.sample(GROCERIES, items)
    first = _BOUGHT.format(name, " ".join(things))
    again = _UNPACKED.format(name, " ".join(things[:-1])).removesuffix(".")
    gap = rng.choice([0, *_FILLERS])
    return Story(f"{first} {_filler(rng, gap)}{again}", things[-1], ".", clue=things[-2])


def bank_story(seed: int, sense: str | None = None) -> Story:
    """A visit to a bank, in the "river" or the "money" sense. The answer is one that fits."""
    rng = seeds.python_generator(seed)
    sense = rng.choice(list(BANKS)) if sense is None else sense
    check_choice("sense", sense, BANKS)
    name, (openings, endings) = rng.choice(NAMES), BANKS[sense]
    opening, gap = rng.choice(openings).format(name), rng.choice([0, 1, *_FILLERS])
    answer, rest = rng.choice(endings).split(" ", 1)
    prompt = f"{opening} {_filler(rng, gap)}{_AT_THE_BANK.format(name)}"
    return Story(prompt, answer, f" {rest}", clue=sense)


def stories(count: int, seed: int = 0) -> list[Story]:
    """A mix of the three kinds. Another seed gives other stories."""
    check_count("count", count, most=10_000_000)
    return list(islice(_endless_stories(seed), count))


def story_tokenizer() -> Tokenizer:
    """One token for every word that a story can hold."""
    sentences = [_GREW_UP, _SPEAKS, _BOUGHT, _UNPACKED, _AT_THE_BANK]
    sentences += [*_FILLERS.values(), *_LEAD_INS.values()]
    sentences += [line for sense in BANKS.values() for part in sense for line in part]
    words = _words(re.sub("{.*?}", "", " ".join(sentences)))
    words += [word for slot in _SLOTS.values() for word in slot]
    return word_tokenizer([*words, *NAMES, *LANGUAGES, *LANGUAGES.values(), *GROCERIES])


def story_ids(rows: int, length: int = 64, seed: int = 0) -> Tensor:
    """Training data, (rows, length). Each row is stories end to end, from the start of one."""
    check_count("rows", rows)
    check_count("length", length, least=2)
    check_memory("A table of this size", 16 * rows * length)
    tokenizer, supply = story_tokenizer(), _endless_stories(seed)
    table = []
    for _ in range(rows):
        row: list[int] = []
        while len(row) < length:
            row += [*tokenizer.encode(next(supply).text), *tokenizer.end_ids]
        table.append(row[:length])
    return torch.tensor(table)


def story_config(**changes: object) -> Config:
    """A model for the stories that trains in seconds, with any settings that you change."""
    config = Config(
        vocab_size=len(story_tokenizer()),
        width=64,
        layers=2,
        heads=4,
        head_size=16,
        ffn_width=256,
        max_length=64,
    )
    return config.replace(**changes)


def _endless_stories(seed: int) -> Iterator[Story]:
    rng = seeds.python_generator(seed)
    while True:
        kind, own_seed = rng.random(), rng.getrandbits(64)
        if kind < 0.5:
            distance = rng.randint(MIN_DISTANCE, rng.choice([14, 30]))
            yield language_story(own_seed, distance, people=rng.choice([1, 2, 2]))
        elif kind < 0.8:
            yield shopping_story(own_seed, items=rng.randint(3, 9))
        else:
            yield bank_story(own_seed)


def _filler(rng: random.Random, tokens: int) -> str:
    """Exactly this many tokens of nothing much, ready to have a sentence appended."""
    text = ""
    while tokens not in _LEAD_INS:
        length = rng.choice([length for length in _FILLERS if length <= tokens])
        slots = {slot: rng.choice(words) for slot, words in _SLOTS.items()}
        text += _FILLERS[length].format(**slots) + " "
        tokens -= length
    return text + _LEAD_INS[tokens]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\.", text)
