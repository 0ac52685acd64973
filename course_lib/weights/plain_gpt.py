"""`cl.to_plain`: a model's weights in the plain GPT of `course_lib.plain`."""

from collections.abc import Callable

from torch import nn

from course_lib import plain
from course_lib.config import Config
from course_lib.errors import ConfigError
from course_lib.models import Model, check_model, shapes_only, trainable

_NAMES = {
    "embedding.tokens.": "token_embedding.",
    "embedding.positions.": "position_embedding.",
    "stack.layers.": "blocks.",
    "stack.norm.": "final_norm.",
    "output.": "lm_head.",
    ".query.": ".q_proj.",
    ".key.": ".k_proj.",
    ".value.": ".v_proj.",
    ".out.": ".out_proj.",
    ".ffn_norm.": ".mlp_norm.",
    ".ffn.up.": ".mlp.up_proj.",
    ".ffn.down.": ".mlp.down_proj.",
}
_GPT2 = {
    "task": "next_token",
    "recurrent": False,
    "causal": True,
    "positions": "learned",
    "norm": "layer",
    "norm_place": "pre",
    "residuals": True,
    "scale_scores": True,
    "attention_bias": True,
    "ffn_bias": True,
    "segments": 0,
    "embedding_norm": False,
}
_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "gelu_tanh": lambda: nn.GELU(approximate="tanh"),
    "gelu": nn.GELU,
    "relu": nn.ReLU,
}


@trainable
def to_plain(model: Model) -> plain.GPT:
    """A `cl.plain.GPT` in eval mode that gives the same logits, with a copy of the weights.

    The model must have GPT-2's architecture, as distilgpt2 and the storyteller do.
    """
    check_model(model)
    config = model.config
    if difference := _difference(config):
        raise ConfigError(
            f"The plain GPT has GPT-2's architecture, and {model.name} does not: {difference}. "
            "Pass a model such as cl.load('distilbert/distilgpt2')."
        )
    sizes = config.vocab_size, config.max_length, config.width, config.layers, config.heads
    with shapes_only():
        gpt = plain.GPT(*sizes, d_ff=len(config.neuron_ids(0)))
    state = {_renamed(name): tensor.clone() for name, tensor in model.state_dict().items()}
    gpt.load_state_dict({"lm_head.weight": state["token_embedding.weight"]} | state, assign=True)
    if config.tie_embeddings:
        gpt.lm_head.weight = gpt.token_embedding.weight
    for module in list(gpt.modules()):
        if isinstance(module, plain.LayerNorm):
            module.eps = config.norm_eps
        elif isinstance(module, plain.MLP):
            module.register_module("activation", _ACTIVATIONS[config.activation]())
    return gpt.eval()


def _difference(config: Config) -> str | None:
    for name, value in _GPT2.items():
        if getattr(config, name) != value:
            return f"its {name} is {getattr(config, name)!r}, and not {value!r}"
    layers = range(config.layers)
    if config.activation not in _ACTIVATIONS:
        return f"its activation is {config.activation!r}"
    if config.kv_heads not in (None, config.heads):
        return "its heads share keys and values"
    if any(len(config.head_ids(i)) * config.head_size != config.width for i in layers):
        return "its heads do not add up to its width"
    if len({len(config.neuron_ids(i)) for i in layers}) > 1:
        return "its layers have different numbers of neurons"
    return None


def _renamed(name: str) -> str:
    for ours, theirs in _NAMES.items():
        name = name.replace(ours, theirs)
    return name
