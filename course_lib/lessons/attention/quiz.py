"""The quiz for lesson 01."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "A head of size 64 reads 10 tokens. What is the shape of its attention weights?",
        [
            Option("(10, 64)", "That is the shape of its queries, its keys and its outputs."),
            Option(
                "(10, 10)",
                "One weight for each pair of a query and a key. The dot product sums the 64 away.",
                right=True,
            ),
            Option("(64, 64)", "That would be `keys.T @ queries`, which sums over the tokens."),
        ],
    ),
    Question(
        "You double every value, and leave the queries and keys alone. What changes?",
        [
            Option(
                "The weights become sharper.",
                "The weights come from the queries and keys. The values have no say in them.",
            ),
            Option(
                "Nothing: the softmax cancels the factor.",
                "The values never pass through the softmax. They are blended after it.",
            ),
            Option(
                "The outputs double.",
                "The same weights blend values that are twice as large.",
                right=True,
            ),
        ],
    ),
    Question(
        "Which of these leaves a row of attention weights exactly as it was?",
        [
            Option(
                "Adding 5 to each of its scores",
                "Every power grows by the same factor, which cancels. Only the gaps count.",
                right=True,
            ),
            Option(
                "Multiplying each of its scores by 5",
                "That makes every gap five times as wide, so the row becomes sharper.",
            ),
            Option(
                "Making its query five times as long",
                "That multiplies every score in the row by 5, which widens the gaps.",
            ),
        ],
    ),
    Question(
        "Queries and keys hold 256 independent numbers of mean 0 and variance 1. What is the "
        "standard deviation of their dot product, before any scaling?",
        [
            Option("1", "That is what it becomes after the division by √d_k."),
            Option("16", "The variances add up to 256, and the root of that is 16.", right=True),
            Option("256", "That is the variance. The standard deviation is its square root."),
        ],
    ),
    Question(
        "A row of weights is (0.9999, 0.0001), and the second key was the useful one. "
        "Why is this hard for training to put right?",
        [
            Option(
                "The scores are too small to be told apart.",
                "They are far apart: these weights need a gap of about 9.",
            ),
            Option(
                "The softmax has no parameters that training could change.",
                "It has none, but it needs none: training changes the matrices that make the "
                "queries and keys, through the softmax's gradient.",
            ),
            Option(
                "A nudge to a score barely moves the weights.",
                "The slope is 0.9999 × 0.0001, so this row sends almost no gradient back.",
                right=True,
            ),
        ],
    ),
]
