"""The quiz for lesson 13."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "Your tokenizer was learned from English alone. What does it make of 我?",
        [
            Option(
                "An <unk> token",
                "A vocabulary of words needs one. This one holds all 256 bytes, so it does not.",
            ),
            Option(
                "Three tokens",
                "One for each of its bytes. It has no merges for them, but nothing is lost.",
                right=True,
            ),
            Option(
                "A token that it adds on the spot",
                "The vocabulary is fixed once it is learned: the model has a row for each token.",
            ),
        ],
    ),
    Question(
        "On the same text, model A has a loss of 1.5 with 256 tokens, and model B 3.0 with 4,000. "
        "Which predicts the text better?",
        [
            Option("A, since its loss is half of B's", "A pays less a token, for far more tokens."),
            Option(
                "B, since it chooses among more tokens",
                "Its choice is harder, but that does not say that it makes up for the difference.",
            ),
            Option(
                "These numbers cannot tell",
                "Multiply each loss by the tokens that the text takes, and compare the totals.",
                right=True,
            ),
        ],
    ),
    Question(
        "You save a half-trained model, load it next week, and call `cl.train`. What was lost?",
        [
            Option(
                "The optimiser's state",
                "And its place in the schedule and in the batches. It goes on learning, but not "
                "as the unbroken run would have.",
                right=True,
            ),
            Option("The tokenizer and its merges", "The folder holds the tokenizer too."),
            Option("Some precision in the parameters", "They are saved bit for bit."),
        ],
    ),
    Question(
        "On your own file the training loss is 0.4 and falling, and the held-out loss is 6 and "
        "rising. What is likeliest to help?",
        [
            Option("More steps", "They would only fix the training text more firmly in memory."),
            Option("More layers", "A larger model learns a short text by heart even sooner."),
            Option(
                "More text",
                "The model has memorised what it has. If there is no more, stop earlier.",
                right=True,
            ),
        ],
    ),
    Question(
        "Switching a part off ruins a trained model. What does that show?",
        [
            Option(
                "That no model can do without such a part",
                "For that you must train without it. The other parts may learn to cover for it.",
            ),
            Option(
                "That this model relies on it",
                "Its other parts were trained to expect what that part adds.",
                right=True,
            ),
            Option(
                "That the part holds most of the parameters",
                "Size is no guide: one small head can be vital, and many neurons spare.",
            ),
        ],
    ),
]
