"""The quiz for the lesson on masks."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "A row of scores is [0, 0, 5], and the mask blocks the last key. What are the weights?",
        [
            Option(
                "[0.33, 0.33, 0.33]",
                "That comes of setting the blocked score to 0. Its exponential is 1, not 0.",
            ),
            Option(
                "[0.5, 0.5, 0]",
                "The blocked score becomes minus infinity, and two equal scores share the weight.",
                right=True,
            ),
            Option(
                "[0.007, 0.007, 0]",
                "That comes of masking after the softmax, when the 5 has already taken its share.",
            ),
        ],
    ),
    Question(
        "You change token 4 of a text, counting from 0. Where can a causal model's logits change?",
        [
            Option("At position 4 only", "Later tokens may look at token 4, so theirs change too."),
            Option(
                "At position 5 and all later ones",
                "A token sees itself: the logits at position 4 are made from token 4.",
            ),
            Option(
                "At position 4 and after",
                "Those are the rows in which column 4 is allowed, in every layer.",
                right=True,
            ),
            Option(
                "Anywhere, given two layers or more",
                "Every layer has the same mask, so no chain of looks leads to a later token.",
            ),
        ],
    ),
    Question(
        "With a plain softmax, which of these masks gives NaN?",
        [
            Option(
                "Causal & padding, padded on the left",
                "The first pad may see only itself, and that is blocked: its softmax is 0 / 0.",
                right=True,
            ),
            Option(
                "Causal & padding, padded on the right",
                "A pad on the right can still see the real tokens before it.",
            ),
            Option(
                "A window of one token",
                "Each token sees itself, and gives itself a weight of 1.",
            ),
        ],
    ),
    Question(
        "Four layers each have a window of 5. How far back can the last token hear from?",
        [
            Option("4 tokens", "That is one layer's reach. Those tokens have looked back too."),
            Option("20 tokens", "A window of 5 counts the query, so a layer reaches 4 back."),
            Option("16 tokens", "Each of the four layers adds 4 to the reach.", right=True),
            Option("Any distance", "With finitely many layers, the chain of looks has an end."),
        ],
    ),
    Question(
        "Your new next-token model has an excellent held-out loss, but writes nonsense. "
        "What do you check first?",
        [
            Option(
                "Whether it has memorised its training texts",
                "Memorising gives a low training loss, but not a low held-out loss.",
            ),
            Option(
                "Whether a later token affects earlier logits",
                "If it does, the model can read its answers, in held-out texts as in any other.",
                right=True,
            ),
            Option(
                "Whether the learning rate was set much too high",
                "That would spoil the loss as well, and the loss is excellent.",
            ),
        ],
    ),
]
