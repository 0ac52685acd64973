"""The quiz for lesson 05."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "A LayerNorm gets a tensor of shape (8, 20, 64): batch, tokens, width. How many means "
        "does it work out?",
        [
            Option("64", "That is one for each column, which is what BatchNorm works out."),
            Option("8", "One for each text would mix its tokens, and let early ones see late."),
            Option("160", "One for each of the 8 × 20 tokens, over its 64 numbers.", right=True),
        ],
    ),
    Question(
        "With γ = 1 and β = 0, which two vectors get the same output from LayerNorm, but "
        "different outputs from RMSNorm?",
        [
            Option(
                "(1, 2, 3) and (11, 12, 13)",
                "They differ by a shift, which only subtracting the mean removes.",
                right=True,
            ),
            Option(
                "(1, 2, 3) and (10, 20, 30)",
                "They differ by a positive factor, which both norms remove.",
            ),
            Option(
                "(1, 2, 3) and (−1, −2, −3)",
                "A size is never negative, so both norms keep the sign. These stay opposite.",
            ),
        ],
    ),
    Question(
        "A trained LayerNorm gets the vector (7, 7, 7, 7). What comes out?",
        [
            Option("NaN", "It would be 0 / 0, but ε keeps the divisor above zero."),
            Option("β", "Centring leaves zeros, γ times zero is zero, and β is added.", right=True),
            Option("γ", "That is what RMSNorm gives: it does not centre, and 7 / 7 is 1."),
        ],
    ),
    Question(
        "Why does a Pre-LN model have one more norm after its last block?",
        [
            Option(
                "To make the probabilities of the next token sum to 1.",
                "The softmax does that, whatever the size of the logits.",
            ),
            Option(
                "To remove the padding before the loss is measured.",
                "A norm treats a padding token like any other. It removes none.",
            ),
            Option(
                "Nothing has normalised the stream itself.",
                "The other norms act on copies, while the stream grows. In Post-LN the last "
                "block already ends with a norm.",
                right=True,
            ),
        ],
    ),
    Question(
        "You switch off half the heads of a trained model. What must you do about its LayerNorms' "
        "means and variances?",
        [
            Option(
                "Measure them again on the training text.",
                "BatchNorm stores averages that could go out of date. LayerNorm stores none.",
            ),
            Option(
                "Nothing.",
                "They are worked out afresh for every token. Only γ and β are stored.",
                right=True,
            ),
            Option(
                "Halve them, to match the heads that are left.",
                "There is nothing stored to halve, and the stream is as wide as before.",
            ),
        ],
    ),
]
