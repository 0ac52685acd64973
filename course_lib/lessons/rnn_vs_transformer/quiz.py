"""The quiz for lesson 12."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "Why can a Transformer train on all the tokens of a text at once, and an LSTM not?",
        [
            Option(
                "A Transformer does less arithmetic for each token.",
                "At equal size it does about the same, and more on a long text.",
            ),
            Option(
                "An LSTM's gates need the previous token's output.",
                "So each token waits for the one before. Attention needs only the layer below, "
                "which is ready for every token.",
                right=True,
            ),
            Option(
                "A Transformer may look at later tokens while it trains.",
                "The causal mask forbids that, and the work can still be done all at once.",
            ),
        ],
    ),
    Question(
        "A forget gate stays at 0.9, and nothing is written. What is left after 20 tokens?",
        [
            Option("About 12%", "It is multiplied by 0.9 twenty times.", right=True),
            Option("90%", "That is what one token leaves. Every token takes its share."),
            Option(
                "Nothing: it is gone after 10",
                "Each token takes a tenth of what is left, not a tenth of the original.",
            ),
        ],
    ),
    Question(
        "Both models have written 10,000 tokens. What must each hold to write the next?",
        [
            Option(
                "Each holds something for every token.",
                "An LSTM keeps nothing of a token but its effect on the state.",
            ),
            Option(
                "The LSTM holds 10,000 states, and the Transformer one vector.",
                "Old states are needed in training, for the gradient. Writing needs only the last.",
            ),
            Option(
                "The LSTM holds one state, and the Transformer a cache.",
                "The state never grows, and the cache has keys and values for every token. That is "
                "the price of being able to look back.",
                right=True,
            ),
        ],
    ),
    Question(
        "Model A takes 300 steps of 0.04 s to reach a loss, and model B 500 steps of 0.02 s. "
        "Which trains faster on this machine?",
        [
            Option(
                "A, since it needs fewer steps", "Its steps are dearer: 12 s in all, to B's 10."
            ),
            Option(
                "B, by a factor of two", "That is the cost of a step. B also needs more of them."
            ),
            Option("B, by a little", "It takes 10 s, and A takes 12.", right=True),
        ],
    ),
    Question(
        "A new model beats an LSTM. Both used the learning rate that suits the new one. "
        "What should you ask for first?",
        [
            Option(
                "More seeds at the same learning rate",
                "They would show that the gap is no accident, but not what causes it.",
            ),
            Option(
                "A rate tuned for the LSTM too",
                "A wrong rate can cost more than the architecture does. Tune each, on data that "
                "you do not report.",
                right=True,
            ),
            Option(
                "A larger test set",
                "That would measure the badly tuned LSTM more exactly.",
            ),
        ],
    ),
]
