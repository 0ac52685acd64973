"""The quiz for lesson 11."""

from course_lib.teaching.quizzes import Option, Question

QUIZ = [
    Question(
        "The source has 9 tokens, and the decoder has read 4. What is the shape of one "
        "cross-attention head's weights?",
        [
            Option("(9, 4)", "A row belongs to a query, and the queries come from the decoder."),
            Option("(4, 9)", "A row for each query, and a column for each key.", right=True),
            Option("(13, 13)", "That would be one decoder reading both texts in a row."),
        ],
    ),
    Question(
        "Which of the three attentions needs a causal mask?",
        [
            Option(
                "The decoder's self-attention",
                "In training it is handed the whole translation, and must not see the answers.",
                right=True,
            ),
            Option(
                "Cross-attention",
                "The source is known in full before the first word is written. Only its padding "
                "is hidden.",
            ),
            Option(
                "Both of the attentions in the decoder",
                "Cross-attention reads the source, which holds no token that is yet to be written.",
            ),
        ],
    ),
    Question(
        "The decoder has written 10 tokens, and goes on to write 10 more. What happens to its "
        "cross-attention cache?",
        [
            Option("It about doubles.", "That is the cache of the decoder's self-attention."),
            Option(
                "It is worked out again at each step.",
                "The queries are new at each step. The keys and values depend on the source alone.",
            ),
            Option(
                "It stays as it is.",
                "It holds a key and a value for each source token, made at the first step.",
                right=True,
            ),
        ],
    ),
    Question(
        "The decoder reads `<s> 我 爱 你` (I love you). Which query is used to predict 爱 (love)?",
        [
            Option(
                "That of 爱 (love)", "爱 is not there yet when it is chosen. Its query picks 你."
            ),
            Option("That of 我 (I)", "Each place predicts the token after it.", right=True),
            Option(
                "That of the English “love”", "English tokens give keys and values to the decoder."
            ),
        ],
    ),
    Question(
        "A translation is correct, but uses other words than the reference does. What does BLEU "
        "make of it?",
        [
            Option(
                "It scores low.",
                "BLEU counts shared runs of tokens, and knows nothing of meaning. That is why it "
                "is used on many sentences, and to compare systems on the same ones.",
                right=True,
            ),
            Option("It scores high.", "BLEU has no list of synonyms. It only matches tokens."),
            Option(
                "It depends on how sure the model was.",
                "That is the loss. BLEU sees only the finished text.",
            ),
        ],
    ),
]
