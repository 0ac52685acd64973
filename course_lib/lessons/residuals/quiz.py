"""The quiz for lesson 06."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "A sublayer of a Pre-LN model puts out zeros, whatever it reads. What is the Jacobian of "
        "that step, x + f(x)?",
        [
            Option("All zeros", "That is the Jacobian of f alone. The x is still there."),
            Option(
                "The identity matrix",
                "I + 0. Vectors pass forwards unchanged, and gradients pass backwards unchanged.",
                right=True,
            ),
            Option(
                "A matrix with a 1 in every cell",
                "Then each output would follow every input. Here each follows only its own.",
            ),
        ],
    ),
    Question(
        "A Pre-LN model has 6 layers. How many terms add up to the stream after the last one?",
        [
            Option("6", "A layer has two sublayers, and the stream does not start empty."),
            Option("12", "Those are the sublayers. What was in the stream before the first?"),
            Option("13", "The embedding, and two outputs for each layer.", right=True),
            Option(
                "4,096",
                "That is the number of paths, 2¹². Each output depends on earlier ones, but it "
                "is added just once.",
            ),
        ],
    ),
    Question(
        "The tokens of a text have collapsed to rank 1, all with the same vector. What can a "
        "later attention layer do about it?",
        [
            Option(
                "Nothing: every blend is the same.",
                "All the values are equal, so any weights that sum to 1 give that value back.",
                right=True,
            ),
            Option(
                "Part them again, if its weights are sharp enough.",
                "However sharply a token chooses, it chooses among equal values.",
            ),
            Option(
                "Part them again, with the help of the causal mask.",
                "The mask changes how many equal values are blended, and not the result.",
            ),
        ],
    ),
    Question(
        "Halfway up a model, the logit lens gives the final answer almost no probability. What "
        "follows?",
        [
            Option(
                "The layers so far have done nothing towards the answer.",
                "They may have gathered all that is needed, in a form meant for later layers.",
            ),
            Option(
                "The first half of the model can be skipped for this text.",
                "Later layers read what earlier ones wrote. Only skipping them would tell you.",
            ),
            Option(
                "The output layer cannot read the answer there.",
                "That is all that the lens measures. The information may be there in another form.",
                right=True,
            ),
        ],
    ),
    Question(
        "Each of five sublayers can be skipped alone at little cost. What about all five at once?",
        [
            Option(
                "It costs the sum of the five small costs.",
                "The outputs add up, but each depends on those before it, so the costs need not.",
            ),
            Option(
                "You have to measure it.",
                "Each was tested with the other four there to cover for it.",
                right=True,
            ),
            Option(
                "It costs as much as the worst of the five.",
                "That would need the other four to be free, and none was tested in such company.",
            ),
        ],
    ),
]
