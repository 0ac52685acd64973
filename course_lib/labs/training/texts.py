"""The texts in the training lab's menu: bundled ones, and the reader's own."""

from collections.abc import Collection, Mapping
from functools import cache
from itertools import chain, count
from typing import Any

from course_lib import data
from course_lib.data.corpora import BUNDLED_TEXTS, Corpus
from course_lib.data.text_files import check_size
from course_lib.errors import DataError, check_choice
from course_lib.labs.core.code import Code, reference


class TextMenu:
    """Corpora by name."""

    def __init__(self) -> None:
        self.own: dict[str, Corpus] = {}
        self._files: dict[str, str] = {}  # {name: the code that reads its text}

    def names(self) -> list[str]:
        """Every text on offer."""
        return list(dict.fromkeys([*BUNDLED_TEXTS, *self.own]))

    def corpus(self, name: str) -> Corpus:
        """One of them, tokenized."""
        check_choice("text", name, self.names())
        return self.own.get(name) or _bundled(name)

    def put(self, corpus: Corpus) -> None:
        """Offer a corpus under its own name."""
        self.own[corpus.name] = corpus
        self._files.pop(corpus.name, None)

    def add(self, text: str, name: str, length: int, taken: Collection[str], code: str) -> str:
        """Tokenize a file's text. Its name gets a number if it is `taken`, and is returned."""
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        name = next(each for each in names if each not in {*BUNDLED_TEXTS, *taken})
        self.own[name], self._files[name] = data.text_corpus(text, length, name=name), code
        return name

    def as_code(self, name: str) -> Any:
        """The argument that opens a lab on this text."""
        if name in self._files:
            length = self.own[name].length
            return Code(f"cl.data.text_corpus({self._files[name]}, {length}, name={name!r})")
        return reference(self.own.get(name, name), "corpus")


class Upload:
    """Joins the pieces that a `FilePicker` sends."""

    def __init__(self) -> None:
        self._so_far = bytearray()

    def receive(self, piece: Mapping[str, Any]) -> bytes | None:
        """Take one piece. With the last, return the whole file."""
        check_size(piece["file"], piece["size"])
        if piece["start"] == 0:
            self._so_far = bytearray()
        if piece["start"] != len(self._so_far):
            raise DataError(f"A part of {piece['file']} went missing. Upload it again.")
        self._so_far += piece["content"]
        if len(self._so_far) < piece["size"]:
            return None
        whole, self._so_far = self._so_far, bytearray()
        return bytes(whole)


@cache
def _bundled(name: str) -> Corpus:
    return data.text_corpus(data.bundled_text(name), name=name)
