"""Which claim a verdict cell is about, in the lessons of release 0.1.0 that readers have kept.

Those lessons call every claim `claim`, so a verdict cell gets whichever claim's cell ran last.
The cell's first test tells us which one it meant. This table is frozen: new claims do not go here.
"""

# For each lesson with several claims: {a claim's id: how the name of its first test begins}.
_LESSONS = (
    {  # lesson 01
        "scaled-variance-sigma2": "the variance is within 10% of σ² at every σ",
        "scale-keeps-gradients": "it saturates: the largest weight is over 0.8, and under a",
    },
    {  # lesson 03
        "attention-quadratic": "doubling a page multiplies the work by 3.5 or more",
        "bank-heads": "each head gives its own word 0.1 more than it gives unrelated nouns",
    },
    {  # lesson 04
        "gelu-default-tanh": "it is within 1e-9 of the tanh form",
        "gelu-sigmoid-form": "its largest error is below ReLU's",
        "ffn-two-thirds": "attention and the FFN fit, in the whole model",
        "ffn-half-compute": "about half, for a paragraph",
        "ffn-ratio-four": "3 is worse than 4 by more than 0.02",
        "ffn-stores-facts": "at the last token, attention carries more than the FFNs",
    },
    {  # lesson 05
        "layernorm-batch-free": "LayerNorm moves by under 0.0001, with company or padding",
        "pre-ln-faster": "more stable: Pre-LN's loss varies less than half as much",
    },
    {  # lesson 06
        "residuals-enable-depth": "12 layers train with residuals only",
        "deeper-not-better": "enough: neither 24 nor 48 layers lower the loss by more than 0.05",
        "ffn-removal-fatal": "without a typical attention, perplexity rises by 10% to 30%",
    },
    {  # lesson 07
        "rope-relative": "random vectors: scores with the same offset agree",
        "rope-extrapolates": "from 100 to 199, the loss is at most 0.1 higher than before",
    },
    {  # lesson 08
        "kv-cache-5x": "it is at least 4 times faster",
        "kv-memory-quadratic": "from 128 to 256 tokens, the bytes grow at least threefold",
        "kv-7b-2gb": "in float32, it is 1.5 to 2.5 GB",
        "kv-quantise-cheap": "int8: the perplexity rises by 5% at most",
        "kv-window-cheap": "window 128: the perplexity rises by 5% at most",
    },
    {  # lesson 09
        "zeros-are-faster": "the zeroed model takes under 90% of the whole model's time",
        "heads-30-percent": "with 30% of the heads cut by margin, accuracy falls by a point at",
    },
    {  # lesson 10
        "recompute-layernorm": "LayerNorm stores statistics",
        "half-ffn-half-params": "it halves the FFNs",
        "finetune-after-pruning": "with a cut of 30% of heads, 50% of neurons, it is over 2",
        "pre-ln-recovers": "after a refit, Pre-LN's rise is smaller by over 0.02",
    },
    {  # lesson 12
        "transformer-5x-training": "the Transformer takes less time",
        "lstm-forgets-30": "the LSTM with a bias of 1 loses the link",
        "transformer-not-always": "an LSTM or a CNN wins on the series",
    },
)


def meant(claim: str, first_test: str) -> str:
    """The claim of the same lesson that this test belongs to, or else `claim` itself."""
    lesson = next((each for each in _LESSONS if claim in each), {})
    return next((name for name, start in lesson.items() if first_test.startswith(start)), claim)
