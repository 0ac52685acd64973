"""Apple's GPU has no float64 and no float8. These tests stand in for it with a tensor subclass."""

import pytest
import torch

import course_lib as cl
from course_lib.plots.canvas import as_array
from tests.helpers import close

ABSENT = (torch.float64, torch.float8_e4m3fn)


class OnDevice(torch.Tensor):
    """It becomes an ordinary tensor by `.cpu()` alone, and until then refuses those types."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func is torch.Tensor.cpu:
            with torch._C.DisableTorchFunctionSubclass():
                return args[0].as_subclass(torch.Tensor).clone()
        result = super().__torch_function__(func, types, args, kwargs or {})
        if isinstance(result, torch.Tensor) and result.dtype in ABSENT:
            raise TypeError(f"{func.__name__} gives {result.dtype}")
        return result


def on_device(x):
    return x.as_subclass(OnDevice)


def test_the_stand_in_refuses_what_the_device_does():
    x = on_device(torch.ones(2))
    for convert in (lambda: x.double().cpu(), lambda: x.to("cpu", torch.float64)):
        with pytest.raises(TypeError, match="float64"):
            convert()
    assert as_array(x).tolist() == [1, 1]


def test_a_paired_interval():
    before, after, weights = map(on_device, torch.tensor([[1.0, 2], [2, 6], [3, 1]]))
    assert cl.evaluation.paired_interval(before, after, weights)[0] == (3 * 1 + 4) / 4


def test_least_squares():
    layer, x, wanted = torch.nn.Linear(3, 2), torch.randn(9000, 3), torch.randn(3, 2)
    fit = cl.pruning.LeastSquares(layer)
    fit.add(x, x @ wanted, torch.ones(9000))
    fit.xx, fit.xy = on_device(fit.xx), on_device(fit.xy)
    fit.solve()
    close(layer.weight.T, wanted, 1e-2)


def test_the_float8_cache():
    x = torch.tensor([[448.0, 17, -0.3, 0]])
    stored = cl.caches.quantise(on_device(x), "fp8")
    stored = cl.caches.Quantised("fp8", on_device(stored.codes), stored.scales, stored.size)
    assert stored.restore().tolist() == x.to(torch.float8_e4m3fn).float().tolist()
