"""The quiz for 00 · Start here."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "A model has width 64 and a vocabulary of 500. It reads 8 texts of 20 tokens each. "
        "What is the shape of its logits?",
        [
            Option("`(8, 20, 64)`", "That is the residual stream, before it meets the table."),
            Option("`(8, 500)`", "That is the last token's alone. Every position predicts."),
            Option(
                "`(8, 20, 500)`",
                "For each text and each position, a score for each token of the vocabulary.",
                right=True,
            ),
            Option("`(8, 64, 500)`", "The width is the inner size of the product, so it vanishes."),
        ],
    ),
    Question(
        "Which part lets the vector of `fluent` learn that `France` came earlier?",
        [
            Option("Attention", "It is the only part that moves anything between rows.", True),
            Option("The feed-forward network", "It works on each token's vector alone."),
            Option("The position table", "It tells a token its own place, and nothing else."),
            Option("The norm", "It rescales each vector using that vector's own numbers."),
        ],
    ),
    Question(
        "You raise the temperature from 1 to 2. What changes?",
        [
            Option(
                "Another token becomes the likeliest",
                "Dividing every logit by 2 leaves them in the same order.",
            ),
            Option(
                "The heads spread their attention more widely",
                "Temperature acts on the logits, after all the blocks have run.",
            ),
            Option(
                "The likeliest token is drawn more often",
                "That happens when the temperature falls, and the gaps between logits grow.",
            ),
            Option(
                "Unlikely tokens are drawn more often",
                "The gaps between the logits halve, so the probabilities are more even.",
                right=True,
            ),
        ],
    ),
    Question(
        "A model's perplexity on a text is 20. What does that mean?",
        [
            Option(
                "It gets one token in 20 wrong",
                "Perplexity counts no mistakes. It comes from the probabilities of the true "
                "tokens.",
            ),
            Option(
                "It is as unsure as a fair 20-sided die",
                "On average, that is. Its loss is ln 20, about 3.0.",
                right=True,
            ),
            Option(
                "Its cross-entropy loss is 20 on the average token",
                "Perplexity is e to the loss, so the loss is ln 20, about 3.0.",
            ),
        ],
    ),
    Question(
        "The training loss keeps falling while the held-out loss rises. What is likeliest to help?",
        [
            Option("More training text", "The model is memorising what little it has.", True),
            Option("More training steps", "It would memorise the same rows still more exactly."),
            Option(
                "Training on the held-out rows as well",
                "Their loss would fall, but you would have lost your only honest measure.",
            ),
        ],
    ),
]
