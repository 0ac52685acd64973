"""Exercises for lesson 12."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

import course_lib as cl
from course_lib.teaching.exercises import Exercise


def half_life(bias: torch.Tensor) -> torch.Tensor:
    kept = bias.sigmoid()  # the share of the memory that survives one token
    return torch.tensor(0.5).log() / kept.log()  # solves kept ** tokens = 0.5


def _bias_as_gate(bias: Tensor) -> Tensor:
    return torch.tensor(0.5).log() / bias.log()


def _share_lost(bias: Tensor) -> Tensor:
    return half_life(-bias)


def _straight_line(bias: Tensor) -> Tensor:
    return 0.5 / (1 - bias.sigmoid())


def _mean_life(bias: Tensor) -> Tensor:
    return 1 / (1 - bias.sigmoid())


def _upside_down(bias: Tensor) -> Tensor:
    return 1 / half_life(bias)


def my_read(cell: torch.nn.LSTMCell, xs: torch.Tensor) -> torch.Tensor:
    output = memory = torch.zeros(cell.hidden_size)
    outputs = []
    for x in xs:
        output, memory = cell(x, (output, memory))  # both go on to the next token
        outputs.append(output)
    return torch.stack(outputs)


def _reader(
    passed_on: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], shown: int = 0
) -> Callable[..., Tensor]:
    def read(cell: nn.LSTMCell, xs: Tensor) -> Tensor:
        state, outputs = (torch.zeros(cell.hidden_size), torch.zeros(cell.hidden_size)), []
        for x in xs:
            result = cell(x, state)
            outputs.append(result[shown])
            state = passed_on(*result)
        return torch.stack(outputs)

    return read


def _memory_dropped(cell: nn.LSTMCell, xs: Tensor) -> Tensor:
    output = memory = torch.zeros(cell.hidden_size)
    outputs = []
    for x in xs:
        output, _ = cell(x, (output, memory))
        outputs.append(output)
    return torch.stack(outputs)


def _try_read(function: Callable[..., Tensor], tokens: int, width: int, hidden: int) -> Tensor:
    return function(nn.LSTMCell(width, hidden), torch.randn(tokens, width))


def find_confused() -> set[str]:
    model, confused = cl.load("recall-chrono"), set()
    for country, language in cl.data.LANGUAGES.items():
        likeliest = cl.evaluation.top_tokens(model, f"Mia grew up in {country}. Mia speaks")
        if likeliest.get(language.lower(), 0) < 0.75:
            confused.add(country)
    return confused


def _as_languages() -> set[str]:
    return {cl.data.LANGUAGES[country] for country in find_confused()}


def _only(place: int) -> Callable[[], set[str]]:
    return lambda: {sorted(find_confused())[place]}


_ONE_OF_TWO = (
    "That is one of them. An answer can be the likeliest and still be little better than a guess: "
    "look at the probabilities."
)

EXERCISES = [
    Exercise(
        "write-half-life",
        half_life,
        {
            _bias_as_gate: "The bias is not the gate. Put it through the sigmoid first.",
            _share_lost: "Despite its name, the forget gate is the share that is kept: "
            "`bias.sigmoid()`.",
            _straight_line: "You lose the same amount at every token. The gate takes the same "
            "share of what is left, so solve `kept ** tokens = 0.5`.",
            _mean_life: "1 / (1 − f) is how long a memory lasts on average. Half is gone sooner.",
            _upside_down: "Your fraction is upside down: a more open gate must give a longer life.",
        },
        trial=lambda function, bias: function(torch.tensor(bias)),
        cases=[{"bias": [-1.0, 0.0, 1.0, 3.0, 5.0]}, {"bias": [0.5, 2.0]}],
        praise="A bias of 1 gives about 2 tokens, and a bias of 5 about 100.",
        tolerance=1e-3,
    ),
    Exercise(
        "fix-lost-memory",
        my_read,
        {
            _reader(lambda h, c: (c, h)): "The output and the memory have changed places. The cell "
            "takes them, and returns them, in the order (output, memory).",
            _reader(lambda h, c: (0 * h, c)): "The memory goes on, but the output does not. The "
            "gates need to see it at the next token.",
            _reader(lambda h, c: (h, h)): "You pass the output on as the memory too. The memory is "
            "the second thing that the cell returns.",
            _reader(lambda h, c: (h, c), shown=1): "The loop is right, but you collect the "
            "memories. Collect the outputs.",
        },
        trial=_try_read,
        cases=[{"tokens": 6, "width": 3, "hidden": 4}, {"tokens": 4, "width": 5, "hidden": 2}],
        starter=_memory_dropped,
        praise="The broken loop would still have trained, as a plain RNN with a very short memory.",
    ),
    Exercise(
        "find-confused-countries",
        find_confused,
        {
            _only(0): _ONE_OF_TWO,
            _only(1): _ONE_OF_TWO,
            _as_languages: "Those are their languages. Give the countries.",
            lambda: set(cl.data.LANGUAGES): "That is all twelve. The model's tokens are in lower "
            "case, so look up `language.lower()`.",
        },
        praise="It gives both countries nearly the same answer: an even bet between their "
        "languages. It does so at the shortest distance, so forgetting is not the cause.",
    ),
]
