"""Exercises for lesson 06."""

from collections.abc import Callable
from functools import reduce

import torch

import course_lib as cl
from course_lib.teaching.exercises import Exercise


def stack_jacobian(jacobians: torch.Tensor) -> torch.Tensor:
    identity = torch.eye(jacobians.shape[-1])
    total = identity
    for jacobian in jacobians:
        total = (identity + jacobian) @ total  # a later sublayer goes on the left
    return total


def _no_identity(jacobians: torch.Tensor) -> torch.Tensor:
    return reduce(torch.matmul, jacobians.flip(0))


def _one_shortcut(jacobians: torch.Tensor) -> torch.Tensor:
    return torch.eye(jacobians.shape[-1]) + _no_identity(jacobians)


def _short_paths(jacobians: torch.Tensor) -> torch.Tensor:
    return torch.eye(jacobians.shape[-1]) + jacobians.sum(dim=0)


def _backwards(jacobians: torch.Tensor) -> torch.Tensor:
    return stack_jacobian(jacobians.flip(0))


def _plus_one(jacobians: torch.Tensor) -> torch.Tensor:
    return _no_identity(1 + jacobians)


def _cell_by_cell(jacobians: torch.Tensor) -> torch.Tensor:
    return (torch.eye(jacobians.shape[-1]) + jacobians).prod(dim=0)


def _try_jacobian(
    function: Callable[..., torch.Tensor], sublayers: int, width: int
) -> torch.Tensor:
    return function(0.5 * torch.randn(sublayers, width, width))


def my_block(block: cl.layers.Block, x: torch.Tensor) -> torch.Tensor:
    middle = x + block.attention(block.attention_norm(x))
    return middle + block.ffn(block.ffn_norm(middle))  # `middle` holds both earlier terms


def _stale_stream(block: cl.layers.Block, x: torch.Tensor) -> torch.Tensor:
    middle = x + block.attention(block.attention_norm(x))
    return x + block.ffn(block.ffn_norm(middle))


def _input_twice(block: cl.layers.Block, x: torch.Tensor) -> torch.Tensor:
    middle = x + block.attention(block.attention_norm(x))
    return x + middle + block.ffn(block.ffn_norm(middle))


def _side_by_side(block: cl.layers.Block, x: torch.Tensor) -> torch.Tensor:
    middle = x + block.attention(block.attention_norm(x))
    return middle + block.ffn(block.ffn_norm(x))


def _no_second_sum(block: cl.layers.Block, x: torch.Tensor) -> torch.Tensor:
    middle = x + block.attention(block.attention_norm(x))
    return block.ffn(block.ffn_norm(middle))


def _attention_unused(block: cl.layers.Block, x: torch.Tensor) -> torch.Tensor:
    return x + block.ffn(block.ffn_norm(x))


def _try_block(function: Callable[..., torch.Tensor], shape: tuple[int, ...]) -> torch.Tensor:
    block = cl.layers.Block(cl.data.story_config(width=shape[-1]))
    return function(block, 3 * torch.randn(shape) + 1)


def measure_stopping_early() -> float:
    model, held_out = cl.load("storyteller"), cl.data.story_ids(128, seed=1)
    without_last_layer = cl.pruning.skip(attention=[2], ffn=[2])
    return cl.evaluation.loss(model, held_out, without_last_layer)


def _loss_without(attention: list[int], ffn: list[int]) -> Callable[[], float]:
    def measure() -> float:
        probe = cl.pruning.skip(attention, ffn)
        return cl.evaluation.loss(cl.load("storyteller"), cl.data.story_ids(128, seed=1), probe)

    return measure


EXERCISES = [
    Exercise(
        "write-stack-jacobian",
        stack_jacobian,
        {
            _no_identity: "That is the stack without residuals. Each factor is I + J.",
            _one_shortcut: "That is one shortcut round the whole stack. Every sublayer has its "
            "own, so add I to each factor.",
            _short_paths: "You have the paths through one sublayer or none. Multiply the factors "
            "I + J, and the longer paths appear too.",
            _backwards: "The factors are in the wrong order. The first sublayer acts first, so it "
            "stands on the right.",
            _plus_one: "`1 + J` adds 1 to every cell. The identity has ones on its diagonal only: "
            "`torch.eye`.",
            _cell_by_cell: "`*` multiplies cell by cell. Jacobians are chained with `@`.",
        },
        trial=_try_jacobian,
        cases=[{"sublayers": 3, "width": 4}, {"sublayers": 5, "width": 2}],
        praise="Give it nothing but zeros, and it returns I: idle sublayers do no harm.",
    ),
    Exercise(
        "fix-lost-term",
        my_block,
        {
            _input_twice: "`middle` already holds `x`, so the input is counted twice, and would "
            "double in every layer.",
            _side_by_side: "All three terms are there, but the FFN reads the block's input. Some "
            "models do that; here it should see what the attention has added.",
            _no_second_sum: "The FFN replaces the stream, so the identity path is gone. Keep the "
            "sum, and change what the FFN is added to.",
            _attention_unused: "Nothing uses `middle` any more, so the attention has no effect at "
            "all. Use it more, not less.",
        },
        trial=_try_block,
        cases=[{"shape": (2, 5, 64)}, {"shape": (1, 3, 32)}],
        starter=_stale_stream,
        praise="With the bug, what attention found could go on only if the FFN copied it. Writing "
        "`x = x + ...` each time leaves no old name to pick up by mistake.",
    ),
    Exercise(
        "measure-stopping-early",
        measure_stopping_early,
        {
            _loss_without([], []): "That is the loss of the whole model. Pass your probe to "
            "`cl.evaluation.loss` as its third argument.",
            _loss_without([2], []): "The last FFN is still running. Skip both sublayers.",
            _loss_without([], [2]): "The last attention is still running. Skip both sublayers.",
            _loss_without([1], [1]): "You skipped the middle layer. Layers count from 0, so the "
            "last is layer 2.",
            _loss_without([1, 2], [1, 2]): "That stops after one layer. Keep layers 0 and 1.",
        },
        praise="One answer was ready early, but many others were not. A lens on one token says "
        "little about whether a layer can go.",
        tolerance=0.005,
    ),
]
