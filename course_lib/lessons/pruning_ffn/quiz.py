"""The quiz for lesson 10."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "An FFN has `up.weight` of shape (3072, 768) and `down.weight` of shape (768, 3072). "
        "You remove half its neurons. What are the two shapes?",
        [
            Option(
                "(3072, 384) and (384, 3072)",
                "That halves the width, which the residual stream and every other part share.",
            ),
            Option(
                "(1536, 768) and (768, 1536)",
                "Rows of `up` go, with the matching columns of `down`. The width stays.",
                right=True,
            ),
            Option(
                "(1536, 768) and (768, 3072)",
                "Then 1,536 activations meet 3,072 values, and the product raises an error.",
            ),
        ],
    ),
    Question(
        "Which neuron's loss can a refit make good most fully?",
        [
            Option(
                "One that fires for a single rare word, which no other neuron notices",
                "A refit only mixes the activations that remain, and none of them knows that word.",
            ),
            Option(
                "One that has a very long value",
                "The length of its value says how much it is missed, not who can stand in for it.",
            ),
            Option(
                "One that always fires in proportion to a neuron that stays",
                "A multiple of its value can be added to the other's, and the output stays.",
                right=True,
            ),
        ],
    ),
    Question(
        "You have a pruned classifier, its original, and many texts with no labels. "
        "Which repairs are open to you?",
        [
            Option(
                "Refitting and distillation",
                "Both take their targets from the original model.",
                right=True,
            ),
            Option(
                "Fine-tuning and distillation",
                "Fine-tuning a classifier needs the right answers, and you have none.",
            ),
            Option(
                "Refitting only",
                "Distillation trains too, but its targets are the original's outputs.",
            ),
        ],
    ),
    Question(
        "Your own pruning code gives NaN once a layer has lost all its neurons. Where do you look?",
        [
            Option(
                "At the stored mean and variance of the next LayerNorm",
                "It stores none. It works both out afresh for every token.",
            ),
            Option(
                "For a division by the number that are left",
                "A sum over nothing is 0, which is harmless. A mean over nothing is 0 / 0.",
                right=True,
            ),
            Option(
                "At the bias of `down`",
                "That is a finite vector, and it is all that such an FFN adds to the stream.",
            ),
        ],
    ),
    Question(
        "You try forty cuts, and keep the one with the best accuracy on your 200 dev sentences. "
        "What should you expect on other sentences?",
        [
            Option(
                "The same accuracy, since no parameter was trained on the 200",
                "Choosing is a kind of training too. The winner was partly lucky on those 200.",
            ),
            Option(
                "A higher accuracy, since smaller models generalise better",
                "We saw no sign of that, and the luck of the choice runs the other way.",
            ),
            Option(
                "A somewhat lower accuracy",
                "The best of forty noisy figures flatters. Report on texts that had no say.",
                right=True,
            ),
        ],
    ),
]
