"""The quiz for the lesson on pruning heads."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "You mask half the heads of a model with a probe. What has changed?",
        [
            Option(
                "Its outputs, and the work of a pass",
                "A masked head is still computed in full, and only then multiplied by zero.",
            ),
            Option(
                "Its outputs only",
                "Every matrix has the shape that it had. To save work or memory, remove the heads.",
                right=True,
            ),
            Option(
                "Its outputs, and the width of the residual stream",
                "Each head adds a full-width term to the stream. Not even removal narrows it.",
            ),
        ],
    ),
    Question(
        "A head's gate has a slope of +2 on half the texts, and −2 on the rest. What is its "
        "gradient importance?",
        [
            Option("0", "That is the mean slope. It would hide a head that moves every answer."),
            Option("4", "That is the gap between the two slopes, or the mean of their squares."),
            Option(
                "2",
                "Each text's slope is made absolute first, and then we take the mean.",
                right=True,
            ),
        ],
    ),
    Question(
        "Two heads each cost almost nothing when masked alone. What will masking both cost?",
        [
            Option(
                "We cannot tell without trying",
                "Each was tested with the other in place, and they may cover for each other. That "
                "is why we cut in rounds, and score again.",
                right=True,
            ),
            Option(
                "The sum of the two, so almost nothing",
                "Their outputs add, but the loss is not a straight line, so their costs need not.",
            ),
            Option(
                "No more than the larger of the two",
                "If they do the same job, losing the second can cost far more than the first.",
            ),
        ],
    ),
    Question(
        "A cut takes a classifier from 190 right answers in 200 to 188. What do you know?",
        [
            Option(
                "That exactly two answers have changed",
                "Perhaps seven went wrong and five came right. Only the difference is two.",
            ),
            Option(
                "That it will lose one point on other sentences",
                "One point is the best guess, but another 200 sentences could show none, or three.",
            ),
            Option(
                "Too little to tell a small loss from none",
                "Two sentences are well within luck. A paired interval says how much is unknown, "
                "and more sentences narrow it.",
                right=True,
            ),
        ],
    ),
    Question(
        "Three query heads share one key-value head, and you remove two of them. What shrinks?",
        [
            Option(
                "All four matrices, and the KV cache",
                "The third head still reads the shared keys and values, so all of those stay.",
            ),
            Option(
                "The query and output matrices",
                "Those rows and columns belong to one head each. The keys and values, and their "
                "part of the cache, go only with the last head of the group.",
                right=True,
            ),
            Option(
                "Nothing, until the third goes too",
                "That is true of the keys and values, but each head has queries of its own.",
            ),
        ],
    ),
]
