"""Time decoding beside `transformers` and llama.cpp, and a window cache as a sequence grows.

Run it with the models cached and nothing else running.
"""

import argparse
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import course_lib as cl
from course_lib.kernels import linear
from course_lib.models import Model
from scripts.benchmarking import llama_cpp
from scripts.benchmarking.machine import hardware

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M")
PROMPT, NEW = 16, 128
Product = Callable[[Tensor, Tensor], Tensor]


def products_alone(model: Model, product: Product) -> Callable[[], None]:
    """What no decoder can avoid: for each new token, one vector times every matrix."""
    matrices = [each.weight for each in model.stack.modules() if isinstance(each, nn.Linear)]
    matrices.append(model.embedding.tokens.weight)  # both models score tokens with their embeddings
    vectors = [torch.randn(1, matrix.shape[1]) for matrix in matrices]

    def run() -> None:
        for _ in range(NEW):
            for vector, matrix in zip(vectors, matrices):
                product(vector, matrix)

    return run


def against_transformers(name: str, rounds: int) -> None:
    from transformers import AutoModelForCausalLM

    ours, theirs = cl.load(name), AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    theirs.generation_config.eos_token_id = None  # both write every token
    ids = torch.tensor([ours.tokenizer.encode(cl.data.prose()[0])[:PROMPT]])
    options = {"attention_mask": torch.ones_like(ids), "do_sample": False, "pad_token_id": 0}
    written: list[Tensor] = []
    jobs = {
        "`transformers`' `generate`": lambda: written.append(
            theirs.generate(ids, max_new_tokens=NEW, **options)
        ),
        "`cl.generate`": lambda: written.append(cl.generate(ours, ids, NEW, stop=False)),
        "The products alone, by `F.linear`": products_alone(ours, F.linear),
        "The products alone, by `kernels.linear`": products_alone(ours, linear),
    }
    seconds = cl.timing.side_by_side(jobs, rounds)
    same = all(torch.equal(each, written[0]) for each in written)
    print(f"\n{name}; the same tokens: {same}\n")
    print("| Way | Tokens a second | Ratio |\n| --- | --- | --- |")
    for way, taken in seconds.items():
        print(
            f"| {way} | {NEW / taken:.1f} | {next(iter(seconds.values())) / taken:.2f} |",
            flush=True,
        )


def against_llama_cpp(name: str, llama_bench: Path, rounds: int) -> None:
    """The two take turns, and each turn gives one ratio. llama.cpp's start is not counted."""
    model = cl.load(name)
    ids = torch.tensor([model.tokenizer.encode(cl.data.prose()[0])[:PROMPT]])
    cl.generate(model, ids, 4)
    print(
        f"\n{name}, tokens a second\n\n| llama.cpp | `cl.generate` | Ratio |\n| --- | --- | --- |"
    )
    with TemporaryDirectory() as folder:
        gguf = Path(folder) / "model.gguf"
        llama_cpp.write_gguf(model, gguf)
        for _ in range(rounds):
            theirs = llama_cpp.decoding_seconds(llama_bench, gguf, PROMPT, NEW)
            ours = cl.timing.seconds(lambda: cl.generate(model, ids, NEW, stop=False))
            print(f"| {NEW / theirs:.1f} | {NEW / ours:.1f} | {theirs / ours:.2f} |", flush=True)


def as_the_text_grows(name: str) -> None:
    """Each cache has read the text so far. All of them then take steps in turn."""
    model = cl.load(name)
    text = torch.tensor([model.tokenizer.encode(" ".join(cl.data.prose()))])
    streams = {}
    for length in (200, 500, 1000, 2000):
        caches = {
            "Preallocated": cl.caches.preallocated(length + 64),
            "Window of 124 + 4 sinks": cl.caches.window(
                124, 4, stride=32
            ),  # a stride to read faster
        }
        for kind, cache in caches.items():
            streams[kind, length] = cl.stream(model, text[:, :length], 41, cache=cache, stop=False)
            next(streams[kind, length])
    times: dict[tuple[str, int], list[float]] = {key: [] for key in streams}
    for _ in range(40):
        clock = [perf_counter()] + [perf_counter() for _ in map(next, streams.values())]
        for key, (start, end) in zip(streams, pairwise(clock)):
            times[key].append(end - start)
    print(f"\n{name}\n\n| Cache | Tokens so far | A token | Against 200 |\n" + "| --- " * 4 + "|")
    for (kind, length), taken in sorted(times.items()):
        ratio = median(taken) / median(times[kind, 200])
        print(f"| {kind} | {length:,} | {1000 * median(taken):.1f} ms | {ratio:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--llama-bench",
        type=Path,
        help="llama.cpp's program, to time too; needs `pip install gguf`",
    )
    arguments = parser.parse_args()
    print(hardware())
    if arguments.llama_bench:
        against_llama_cpp(MODELS[1], arguments.llama_bench, arguments.rounds)
    for name in MODELS:
        against_transformers(name, arguments.rounds)
    as_the_text_grows(MODELS[1])


if __name__ == "__main__":
    main()
