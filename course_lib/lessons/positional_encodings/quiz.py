"""The quiz for lesson 07."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "Attention has no mask and no positions. You swap two tokens. What happens to the outputs?",
        [
            Option(
                "Nothing at all changes.",
                "Each token keeps its own output, but takes it along to its new row.",
            ),
            Option(
                "Those two rows swap.",
                "Each token meets the same keys and values as before, and gets the same blend.",
                right=True,
            ),
            Option(
                "Every row changes a little.",
                "A blend is a sum, and a sum does not depend on the order of its terms.",
            ),
        ],
    ),
    Question(
        "What does RoPE turn?",
        [
            Option(
                "The embeddings, once, before the first layer",
                "That is where a learned or a sinusoidal vector is added. RoPE leaves them alone.",
            ),
            Option(
                "The queries, keys and values of every layer",
                "Not the values. RoPE changes where a token looks, and not what it is handed.",
            ),
            Option(
                "The queries and keys of every layer",
                "They are turned just before their dot product, in every head.",
                right=True,
            ),
        ],
    ),
    Question(
        "Under RoPE, a query at position 7 gives a key at position 4 a score of 1.5. Where else "
        "must the same two vectors score 1.5?",
        [
            Option("Query at 53, key at 50", "The offset is 3, as before.", right=True),
            Option("Query at 4, key at 7", "That offset is −3. RoPE can tell before from after."),
            Option("Query at 14, key at 8", "Doubling both positions doubles the offset, to 6."),
        ],
    ),
    Question(
        "A model trained with adjacent pairs is run in code that pairs the halves. What happens?",
        [
            Option(
                "An error, because the shapes do not fit",
                "Every shape is the same under both, which is what makes the slip hard to find.",
            ),
            Option(
                "It runs, and predicts badly",
                "Numbers turn with the wrong partner at the wrong speed, and nothing complains.",
                right=True,
            ),
            Option(
                "Nothing, since the two are equivalent",
                "They are equivalent only if the outputs of W_Q and W_K are reordered to match.",
            ),
        ],
    ),
    Question(
        "Without more training, why does interpolation hurt even short texts?",
        [
            Option(
                "It takes the slow pairs to angles that they have never reached.",
                "That is the trouble that it cures: all angles stay within those of training.",
            ),
            Option(
                "It makes the queries and keys shorter, so that attention is flatter.",
                "Only the angles change. A turn keeps every length.",
            ),
            Option(
                "It slows the fast pairs too.",
                "They tell near tokens apart, and a token two back now looks as if it were one "
                "back. Base scaling leaves them nearly alone.",
                right=True,
            ),
        ],
    ),
]
