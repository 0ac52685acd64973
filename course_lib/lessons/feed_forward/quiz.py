"""The quiz for lesson 04."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "You change one row of an FFN's input. Which rows of its output can change?",
        [
            Option("That row and all later ones", "That is so for causal attention."),
            Option("Every row", "The rows share the parameters, but never meet one another."),
            Option("That row only", "The FFN works on each token alone.", right=True),
        ],
    ),
    Question(
        "You take the activation function out of an FFN of width 768 with 3,072 neurons. "
        "What can it still do?",
        [
            Option(
                "What one 768 × 768 matrix and a bias can",
                "The two matrices multiply out into one, however many neurons lie between them.",
                right=True,
            ),
            Option(
                "The same as before, since it has all its parameters",
                "It has them, but without a bend no neuron can stay silent for some inputs and "
                "fire for others.",
            ),
            Option("Nothing: its output is zero", "The products are still there, and not zero."),
        ],
    ),
    Question(
        "How do an FFN's keys and values differ from those of attention?",
        [
            Option(
                "There is one of each for every token in the text.",
                "That is attention. The FFN has one of each for every neuron.",
            ),
            Option(
                "They are the same for every text.",
                "They are parameters, fixed by training. Only the activations depend on the text.",
                right=True,
            ),
            Option(
                "Their matches go through a softmax.",
                "Each match is bent on its own. Many neurons may fire, or none.",
            ),
        ],
    ),
    Question(
        "A model with dropout gives two answers to one text, even inside `torch.no_grad()`. "
        "What do you do?",
        [
            Option(
                "Set a seed before each run.",
                "The answers would agree, but both would still have numbers dropped.",
            ),
            Option(
                "Call `model.eval()`.",
                "Dropout follows the mode. `no_grad` only stops the tracking of gradients.",
                right=True,
            ),
            Option(
                "Train it for longer.", "No amount of training takes the generator out of dropout."
            ),
        ],
    ),
    Question(
        "Patching one FFN's output at one token carries none of the answer across. What follows?",
        [
            Option(
                "The model would do as well without that FFN.",
                "It may do something vital that is the same in both texts. A patch then swaps "
                "like for like.",
            ),
            Option(
                "The model does not know the fact.",
                "It may well know it, and carry it by another route.",
            ),
            Option(
                "Alone, it does not tip this choice.",
                "A patch tests only what differs between the two texts, one place at a time.",
                right=True,
            ),
        ],
    ),
]
