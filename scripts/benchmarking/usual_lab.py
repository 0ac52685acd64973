"""The usual way to build a head lab, for the benchmark: transformers, seaborn and an Output."""

import ipywidgets as widgets
import matplotlib.pyplot as plt
import seaborn as sns
import torch
import transformers
from IPython.display import display
from torch import Tensor, nn


def usual_lab(name: str, text: str, labelled: bool) -> widgets.VBox:
    """Each click switches one more head off, runs the model, and draws one layer's 12 heads.

    `labelled` writes the tokens on the axes, which is most of the cost. There are no colour bars.
    """
    model = transformers.AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = tokenizer(text, return_tensors="pt").input_ids
    labels = tokenizer.tokenize(text) if labelled else False
    gates = torch.ones(model.config.n_layer, model.config.n_head)
    for block, gate in zip(model.transformer.h, gates):

        def mask(_: nn.Module, inputs: tuple[Tensor], gate: Tensor = gate) -> Tensor:
            return inputs[0] * gate.repeat_interleave(inputs[0].shape[-1] // len(gate))

        block.attn.c_proj.register_forward_pre_hook(mask)

    button, output = widgets.Button(description="Switch a head off"), widgets.Output()

    def redraw(_: object) -> None:
        head, layer = divmod(int((gates == 0).sum()), len(gates))
        gates[layer, head] = 0
        with torch.no_grad():
            result = model(ids, output_attentions=True)
        figure, axes = plt.subplots(3, 4, figsize=(12, 9) if labelled else (8, 6))
        for weights, ax in zip(result.attentions[layer][0], axes.flat):
            sns.heatmap(weights.numpy(), xticklabels=labels, yticklabels=labels, cbar=False, ax=ax)
        with output:
            output.clear_output(wait=True)
            display(figure)
        plt.close(figure)

    button.on_click(redraw)
    return widgets.VBox([button, output]).add_class("labelled" if labelled else "bare")
