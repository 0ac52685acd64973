"""Numbers in 8 or 4 bits, with the scales that are needed to read them again."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.errors import check_choice

FORMATS = ("int8", "fp8", "int4")
_STEPS = {"int8": 255, "int4": 15}  # from the lowest number to the highest
_FP8, _FP8_LARGEST = torch.float8_e4m3fn, 448.0  # a sign, 4 bits of exponent and 3 of fraction
# Only the CPU ever sees that type, since Apple's GPU does not have it.
_FP8_VALUES = torch.arange(256, dtype=torch.uint8).view(_FP8).float()
_TINY = 1e-12  # in place of a range of 0


@dataclass(frozen=True)
class Quantised:
    """A tensor as bytes. Each line of numbers along one axis shares its `scales`."""

    format: str
    codes: Tensor  # uint8; for "int4", two numbers of the last axis in each
    scales: list[Tensor]  # float16: the lowest and highest number, or for "fp8" the largest size
    size: int  # of the last axis

    def restore(self) -> Tensor:
        """The nearest that we can get to the numbers, as float32."""
        if self.format == "fp8":
            return _FP8_VALUES.to(self.codes.device)[self.codes.int()] * (
                self.scales[0].float() / _FP8_LARGEST
            )
        low, high = (scale.float() for scale in self.scales)
        codes = unpack(self.codes)[..., : self.size] if self.format == "int4" else self.codes
        return low + codes * ((high - low) / _STEPS[self.format])

    @property
    def nbytes(self) -> int:
        """The codes and the scales."""
        return self.codes.nbytes + sum(scale.nbytes for scale in self.scales)


def quantise(x: Tensor, format: str, dim: int = -1) -> Quantised:
    """Round `x` to "int8", "int4" or "fp8", with scales for each line of numbers along `dim`."""
    check_choice("format", format, FORMATS)
    x = x.detach().float()
    if format == "fp8":
        largest = _as_scale(x.abs().amax(dim, keepdim=True))
        unit = (x / largest.float().clamp(min=_TINY)).clamp(-1, 1)
        codes = (unit * _FP8_LARGEST).cpu().to(_FP8).view(torch.uint8).to(x.device)
        return Quantised(format, codes, [largest], x.shape[-1])
    low, high = _as_scale(x.amin(dim, keepdim=True)), _as_scale(x.amax(dim, keepdim=True))
    unit = ((x - low) / (high.float() - low).clamp(min=_TINY)).clamp(0, 1)
    codes = (unit * _STEPS[format]).round().to(torch.uint8)
    return Quantised(format, pack(codes) if format == "int4" else codes, [low, high], x.shape[-1])


def pack(codes: Tensor) -> Tensor:
    """Two numbers from 0 to 15 in each byte: the first in its high half."""
    codes = F.pad(codes, (0, codes.shape[-1] % 2))
    return codes[..., 0::2] << 4 | codes[..., 1::2]


def unpack(packed: Tensor) -> Tensor:
    """The two numbers in each byte, side by side again."""
    return torch.stack([packed >> 4, packed & 15], dim=-1).flatten(-2)


def _as_scale(x: Tensor) -> Tensor:
    """Beyond float16's range a scale would be infinite, and every number that shares it NaN."""
    largest = torch.finfo(torch.float16).max
    return x.clamp(-largest, largest).half()
