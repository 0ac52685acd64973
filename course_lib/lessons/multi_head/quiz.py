"""The quiz for the lesson on many heads."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "A layer of width 768 goes from 12 heads of size 64 to 24 heads of size 32. What doubles?",
        [
            Option(
                "The number of parameters",
                "The four matrices are still 768 by 768. Only the places where we cut them move.",
            ),
            Option(
                "The number of attention maps",
                "Each head has a softmax of its own, and so a map of its own.",
                right=True,
            ),
            Option(
                "The FLOPs of the matrix products",
                "There are twice as many dot products, but each is half as long.",
            ),
        ],
    ),
    Question(
        "You set one head's output to zero. What happens to the other heads' attention weights?",
        [
            Option(
                "Those in the same layer grow, to make up for it",
                "No softmax runs across heads. Those of one layer work side by side, unaware of "
                "one another.",
            ),
            Option(
                "Nothing, since every head has its own matrices",
                "The matrices stay the same, but later layers apply them to a different input.",
            ),
            Option(
                "Those in later layers may change",
                "They read the sum that this head would have added to. Its own layer and earlier "
                "ones are untouched.",
                right=True,
            ),
        ],
    ),
    Question(
        "Zeroing a head ruins a model, but replacing it by its mean does no harm. What follows?",
        [
            Option(
                "The model needs only the constant part of its output",
                "The mean keeps that part and drops all that depends on the text. On these texts, "
                "a fixed vector could do the head's job.",
                right=True,
            ),
            Option(
                "The head carries vital information from one token to another",
                "The mean is the same for every token of every text, so it would have lost that.",
            ),
            Option(
                "The head's mean output is close to zero",
                "Then the two tests would be nearly the same test, and would agree.",
            ),
        ],
    ),
    Question(
        "A head has a high induction score on your texts. What do you know so far?",
        [
            Option(
                "That it finds its target by matching the current token",
                "It may get there another way. The storyteller's head goes by place in the list.",
            ),
            Option(
                "That the model cannot copy without it",
                "Another head may do the same job. Only switching it off can tell you.",
            ),
            Option(
                "Where it looks, on those texts",
                "That is all that a score measures. How it gets there, and whether the model uses "
                "what it finds, each need an experiment.",
                right=True,
            ),
        ],
    ),
    Question(
        "In a layer of width 4,096, at what length does the mixing cost as many FLOPs as the four "
        "full-size projections?",
        [
            Option("1,536 tokens", "That is for width 768. The crossing moves with the width."),
            Option("8,192 tokens", "4n²d equals 8nd² at n = 2d.", right=True),
            Option("4,096 tokens", "At n = d the mixing costs 4d³, and the projections 8d³."),
        ],
    ),
]
