"""Fonts for the characters that matplotlib's own font lacks, such as Chinese."""

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

INSTALL = (
    "Install a font that has them, such as Noto Sans CJK (on Debian, Ubuntu or Colab: "
    "apt install fonts-noto-cjk), and restart Python. Or save as SVG, which keeps text as text."
)
# Parts of the file names of fonts with Chinese, on Linux, macOS and Windows. They are tried first.
_LIKELY = ("sanscjk", "sanssc", "sourcehansans", "wqy", "pingfang", "hiragino", "msyh", "simhei")
_NO_LETTERS = ("lastresort", "emoji")  # these have placeholders, or bitmaps


def unusual_characters(figure: Figure) -> set[str]:
    """The characters in a figure that matplotlib's own font lacks."""
    for axes in figure.axes:  # a tick label gets its text when it is first asked for
        axes.get_xticklabels(), axes.get_yticklabels()
    characters = set("".join(text.get_text() for text in figure.findobj(Text))) - {"\n"}
    usual = _characters(font_manager.findfont("DejaVu Sans"))
    return {each for each in characters if ord(each) not in usual}


def add_fonts(figure: Figure) -> set[str]:
    """Give a figure's texts the installed fonts that they need. Return what no font can draw."""
    families, missing = _fonts_for(frozenset(unusual_characters(figure)))
    for text in figure.findobj(Text) if families else ():
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    return set(missing)


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    families = []
    for path in _installed() if characters else ():
        if found := {each for each in characters if ord(each) in _characters(path)}:
            families.append(_family(path))
            if not (characters := characters - found):
                break
    return families, characters


@cache
def _installed() -> list[str]:
    """Read from the system, since matplotlib's own list misses a font that was installed later."""

    def rank(path: str) -> tuple[bool, bool, str]:
        name = path.lower().replace(" ", "")
        return not any(part in name for part in _LIKELY), "bold" in name, path

    paths = font_manager.findSystemFonts()
    return sorted(
        (p for p in paths if not any(part in p.lower() for part in _NO_LETTERS)), key=rank
    )


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # a damaged file
        return frozenset()
    return frozenset(font.get_charmap()) if font.scalable else frozenset()


@cache
def _family(path: str) -> str:
    """A collection has a family for each region, and the course's Chinese is simplified."""
    known = len(font_manager.fontManager.ttflist)
    font_manager.fontManager.addfont(path)
    names = [entry.name for entry in font_manager.fontManager.ttflist[known:]]
    return next((name for name in names if name.endswith(" SC")), names[0])
