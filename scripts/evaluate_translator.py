"""Measure the bundled translator on the held-out Tatoeba sentences, and store the result."""

from typing import Any

import course_lib as cl
from course_lib.paths import RESULTS
from scripts import record
from scripts.benchmarking.machine import hardware
from scripts.tasks import tatoeba

SETTINGS = [{"beams": 1}, {"beams": 4}]
SEEDS = (0,)  # there is one bundled model, and its search draws nothing at random
LENGTHS = {"1-4": range(1, 5), "5-6": range(5, 7), "7-9": range(7, 10), "10+": range(10, 100)}
DESCRIPTION = (
    "BLEU of en-zh on the Tatoeba sentences that were held out from its training and tuning, by "
    "sacrebleu with its zh tokenizer, against all of a sentence's translations. Lengths are in "
    "English words."
)


def measure(beams: int) -> dict[str, Any]:
    test = tatoeba.sentences("test")
    beam_of = cl.translation.search(cl.load("en-zh"), list(test), beams=beams)
    ours = {english: beam[0] for english, beam in zip(test, beam_of)}

    def bleu(some: list[str], most: int | None = None) -> float:
        return tatoeba.bleu(
            [ours[each].text for each in some], [test[each][:most] for each in some]
        )

    groups = [[each for each in test if len(each.split()) in words] for words in LENGTHS.values()]
    return {
        "bleu": bleu(list(test)),
        "bleu_one_reference": bleu(list(test), most=1),
        "sentences": len(test),
        "exact": sum(ours[each].text in test[each] for each in test) / len(test),
        "with_unknown_words": sum(bool(each.unknown) for each in ours.values()) / len(test),
        "lengths": list(LENGTHS),
        "sentences_by_length": list(map(len, groups)),
        "bleu_by_length": list(map(bleu, groups)),
    }


def main() -> None:
    command = "python -m scripts.evaluate_translator"
    about = {"description": DESCRIPTION, "command": command, "hardware": hardware()}
    runs = [
        {"settings": each | {"seed": SEEDS[0]}, "measured": record.rounded(measure(**each))}
        for each in SETTINGS
    ]
    record.write(RESULTS / "translation_quality.json", about, runs)
    print(*runs, sep="\n")


if __name__ == "__main__":
    main()
