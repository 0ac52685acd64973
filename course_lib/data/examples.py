"""Texts made ready to measure or mend a model on: sampled, encoded and put into batches."""

import random
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from course_lib import seeds
from course_lib.config import Config
from course_lib.data.tokenizer import Tokenizer
from course_lib.errors import InputError, check_count, check_several

Texts = Sequence[str] | Sequence[Tensor] | Tensor  # texts, or rows of ids
Labels = Sequence[int] | Sequence[str] | Tensor  # class numbers or names; or translations
IGNORED = -100  # the target of a token at which no answer is due
LONGEST_PASSAGE = 256  # tokens
_HIDDEN_SHARE = 0.15


@dataclass(frozen=True)
class Batch:
    """Texts padded on the right, with the answers that are due from a model."""

    ids: Tensor  # (batch, tokens)
    keep: Tensor  # (batch, tokens), False on padding
    targets: Tensor | None  # (batch,) labels or (batch, tokens) ids; None if there are no answers
    places: list[int]  # which of the examples these are
    context: dict[str, Tensor] = field(default_factory=dict)  # a translator's source, as arguments

    def answered(self, answers: Tensor) -> "Batch":
        """The same batch with these targets: one for each text, or one for each real token."""
        answers = answers.cpu()
        return replace(
            self, targets=answers if answers.ndim == 1 else answers.masked_fill(~self.keep, IGNORED)
        )


@dataclass(frozen=True, repr=False)
class Examples:
    """Texts as rows of ids for one kind of model, with their labels if they have any."""

    config: Config
    rows: list[Tensor]
    labels: list[int] | None = None
    mask_id: int | None = None  # if given, batches hide some tokens behind this one
    sources: list[Tensor] | None = None  # for a translator, the texts that `rows` translate

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Examples({len(self):,} texts, {self.tokens:,} tokens)"

    @property
    def tokens(self) -> int:
        """The tokens in all the texts."""
        return sum(map(len, self.rows))

    def part(self, places: Sequence[int]) -> "Examples":
        """Some of the examples."""
        labels = None if self.labels is None else [self.labels[i] for i in places]
        sources = None if self.sources is None else [self.sources[i] for i in places]
        return replace(self, rows=[self.rows[i] for i in places], labels=labels, sources=sources)

    def batches(self, seed: int = 0) -> Iterator[Batch]:
        """All the examples, in batches whose size does not depend on how many there are."""
        return (self.batch(places, seed) for places in self.groups())

    def groups(self) -> list[list[int]]:
        """Texts of similar length go together, so that little work is spent on padding."""
        # Logits at every token take far more memory than anything else.
        room = 512 if self.config.task == "classify" or self.config.vocab_size < 8000 else 256
        groups: list[list[int]] = []
        for i in sorted(range(len(self)), key=lambda i: len(self.rows[i])):
            if not groups or (len(groups[-1]) + 1) * len(self.rows[i]) > room:
                groups.append([])
            groups[-1].append(i)
        return groups

    def batch(self, places: list[int], seed: int = 0) -> Batch:
        """These examples as one batch. `seed` chooses which tokens are hidden, if any are."""
        ids, targets = zip(*(self._question(i, seed) for i in places))
        answers, context = None, {}
        if self.sources is not None:
            context = dict(
                zip(("source", "source_keep"), _padded([self.sources[i] for i in places]))
            )
        if self.labels is not None:
            answers = torch.tensor([self.labels[i] for i in places])
        elif targets[0] is not None:
            answers = pad_sequence(list(targets), True, IGNORED)
        return Batch(*_padded(ids), answers, places, context)

    def _question(self, place: int, seed: int) -> tuple[Tensor, Tensor | None]:
        row = self.rows[place]
        if self.config.writes:
            if len(row) > self.config.max_length:  # the last token is there only to be predicted
                return row[:-1], row[1:]
            return row, torch.cat([row[1:], row.new_tensor([IGNORED])])
        if self.mask_id is None:
            return row, None
        inner = range(1, len(row) - 1) or range(len(row))  # not the marks around the text
        count = max(1, round(_HIDDEN_SHARE * len(inner)))
        hidden = torch.zeros_like(row, dtype=torch.bool)
        hidden[random.Random(f"{seed} {place}").sample(inner, count)] = True
        return row.masked_fill(hidden, self.mask_id), row.masked_fill(~hidden, IGNORED)


def encode(
    config: Config, tokenizer: Tokenizer | None, texts: Texts, labels: Labels | None = None
) -> Examples:
    """All the texts, in order, each cut to the model's length."""
    if config.task == "translate":
        return _pairs(config, tokenizer, texts, labels, range)
    texts, numbers = _checked(config, texts, labels)
    return Examples(config, [_ids(config, tokenizer, text) for text in texts], numbers)


def sample(
    config: Config,
    tokenizer: Tokenizer | None,
    texts: Texts | str,
    labels: Labels | None = None,
    *,
    tokens: float,
    count: int | None = None,
    seed: int = 0,
) -> Examples:
    """Texts drawn at random until they hold `tokens`, or else `count` of them.

    Only those are encoded. A language model's long texts are first split into passages, and an
    encoder that fills in words gets some of them hidden.
    """
    if count is not None:
        check_count("examples", count)
    if config.task == "translate":  # sentences are short, so every pair is cheap to encode
        shuffled = seeds.python_generator(seed).sample
        return _pairs(config, tokenizer, texts, labels, lambda n: shuffled(range(n), n)[:count])
    language_model = config.task != "classify"
    if isinstance(texts, str) and language_model:
        texts = [texts]
    texts, numbers = _checked(config, texts, labels)
    if language_model and all(isinstance(text, str) for text in texts):
        texts = [passage for text in texts for passage in passages(str(text), config)]
    longest = min(config.max_length, LONGEST_PASSAGE) if language_model else None
    rows, places, total = [], [], 0
    for i in seeds.python_generator(seed).sample(range(len(texts)), len(texts)):
        row = _ids(config, tokenizer, texts[i], longest)
        if len(row) >= (2 if config.writes else 1):
            rows.append(row)
            places.append(i)
            total += len(row)
        if total >= tokens if count is None else len(rows) == count:
            break
    if not rows:
        raise InputError("The texts are empty, or a token long. Pass some sentences.")
    hide = tokenizer.mask_id if tokenizer and config.task == "masked_token" else None
    return Examples(config, rows, None if numbers is None else [numbers[i] for i in places], hide)


def passages(text: str, config: Config) -> list[str]:
    """A long text in pieces that suit a model, each cut before a space where it has one."""
    size = min(512, 4 * config.max_length)  # a token is about four characters of English
    pieces = re.findall(rf".{{1,{size}}}(?!\S)|.{{1,{size}}}", text, re.DOTALL)
    return [piece for piece in pieces if not piece.isspace()]


def label_number(label: Any, names: Sequence[str]) -> int:
    """A label's place among a classifier's `names`. It may be a number, or a name in any case."""
    if isinstance(label, str):
        alike = [i for i, name in enumerate(names) if name.casefold() == label.casefold()]
        if label in names or len(alike) == 1:
            return names.index(label) if label in names else alike[0]
    elif getattr(label, "ndim", 0) == 0 and label in range(len(names)):
        return int(label)
    raise InputError(
        f"A label is {label!r}, which this model does not have. "
        f"Use {', '.join(map(repr, names))}, or their numbers from 0 to {len(names) - 1}."
    )


def label_numbers(config: Config, texts: Texts, labels: Labels) -> list[int]:
    """The label of each text, as a number."""
    check_several("texts", texts, "a list of strings", Collection)
    if labels is not None:
        check_several("labels", labels, "a list with a label for each text", Collection)
    if config.task != "classify" or labels is None or len(labels) != len(texts):
        raise InputError("Labels are for a classifier. Pass one for each text, or none.")
    given = labels.tolist() if isinstance(labels, Tensor) else labels
    return [label_number(label, config.labels) for label in given]


def _pairs(
    config: Config,
    tokenizer: Tokenizer | None,
    texts: Texts,
    translations: Any,
    chosen: Callable[[int], Sequence[int]],
) -> Examples:
    """A translator's examples: the `chosen` ones of so many pairs."""
    if translations is None:
        raise InputError("A translator is measured on pairs. Pass the translations as `labels`.")
    texts, translations = (_checked(config, side, None)[0] for side in (texts, translations))
    if len(texts) != len(translations):
        raise InputError(f"There are {len(texts)} texts. Pass one translation for each.")
    sources, rows, written = [], [], config.target_vocab_size or config.vocab_size
    for i in chosen(len(texts)):
        sources.append(_ids(config, tokenizer, texts[i]))
        row = _ids(config, tokenizer, translations[i])
        if tokenizer is not None and isinstance(translations[i], str):
            row = row.masked_fill(row >= written, tokenizer.unknown_id or 0)
            row = torch.cat([row, row.new_tensor(tokenizer.end_ids[:1])])
        rows.append(row)
    return Examples(config, rows, sources=sources)


def _padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Rows padded on the right, and which of their tokens are real."""
    real = [torch.ones_like(row, dtype=torch.bool) for row in rows]
    return pad_sequence(list(rows), True), pad_sequence(real, True, False)


def _checked(config: Config, texts: Texts, labels: Labels | None) -> tuple[Texts, list[int] | None]:
    """Texts that can be indexed, and their labels as numbers. What does not fit is refused."""
    check_several("texts", texts, "a list of strings", Collection)
    if not isinstance(texts, Sequence | Tensor):
        texts = list(texts)  # a pandas column, say
    if isinstance(texts, str) or len(texts) == 0:
        raise InputError("This measures the model on texts. Pass one text or more in [ ].")
    if isinstance(texts, Tensor):
        if texts.ndim != 2 or texts.is_floating_point():
            raise InputError("Rows of ids must be integers of shape (rows, tokens).")
    elif strays := [i for i, text in enumerate(texts) if not isinstance(text, str | Tensor)]:
        raise InputError(f"Text {strays[0]} is {texts[strays[0]]!r}. Pass strings only.")
    return texts, None if labels is None else label_numbers(config, texts, labels)


def _ids(
    config: Config, tokenizer: Tokenizer | None, text: str | Tensor, limit: int | None = None
) -> Tensor:
    if isinstance(text, Tensor):
        return text.long().cpu()
    if tokenizer is None:
        raise InputError("This model has no tokenizer. Pass rows of ids in place of texts.")
    return torch.tensor(tokenizer.encode(text, limit=limit or config.max_length), dtype=torch.long)
