"""The quiz for lesson 08."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "Why does the cache hold no queries?",
        [
            Option(
                "They change whenever a token is added.",
                "Under a causal mask they stay the same, just as the keys and values do.",
            ),
            Option(
                "No later step uses them.",
                "A query serves its own token's output. Later tokens bring their own.",
                right=True,
            ),
            Option(
                "They can be worked out from the keys.",
                "They come from a matrix of their own, and are simply not needed again.",
            ),
        ],
    ),
    Question(
        "Could BERT use a KV cache, to save work when a word is added to its text?",
        [
            Option(
                "Yes, since its layers have keys and values too.",
                "They do, but the cache relies on those staying as they were.",
            ),
            Option(
                "No, because its positions come from a learned table.",
                "So do distilgpt2's. A table limits the length, and nothing else.",
            ),
            Option(
                "No, because its earlier tokens see the new one.",
                "So from the second layer on, all their keys and values change.",
                right=True,
            ),
        ],
    ),
    Question(
        "A model's 32 query heads share 8 key-value heads, in place of having one each. Its texts "
        "are also twice as long. What happens to its cache?",
        [
            Option("It halves.", "A quarter of the heads, and twice the tokens.", right=True),
            Option(
                "It stays the same.",
                "That would be so if it grew as n². It has one entry for each token.",
            ),
            Option(
                "It doubles.",
                "Query heads take no room. It is the key-value heads that count.",
            ),
        ],
    ),
    Question(
        "One channel of a head's keys is near 50 in every token, and the others are near 0. "
        "Why give each channel its own scales?",
        [
            Option(
                "So that there are fewer scales to store",
                "There may be more. The gain is in the size of the rounding error.",
            ),
            Option(
                "So that the others get fine steps",
                "With scales for each token, all would share steps wide enough to reach 50.",
                right=True,
            ),
            Option(
                "So that a token can be rounded as soon as it arrives",
                "It is the other way round: a channel's range needs a group of tokens.",
            ),
        ],
    ),
    Question(
        "Which of these saves memory and leaves the model's predictions as they were?",
        [
            Option(
                "A window with sinks",
                "The sinks soften the loss, but the evicted tokens are gone.",
            ),
            Option("An INT8 cache", "The change is small, but its keys and values are rounded."),
            Option(
                "Tiled attention",
                "It takes the same sums in another order. What it saves is the square of scores: "
                "the cache stays as large as it was.",
                right=True,
            ),
        ],
    ),
]
