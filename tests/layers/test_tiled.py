import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.layers import attend, attend_tiled, causal_mask
from course_lib.timing import peak_bytes
from tests.helpers import close


@given(
    st.integers(1, 20),
    st.integers(0, 9),
    st.integers(1, 25),
    st.booleans(),
    st.sampled_from([1, 300]),
)
def test_tiled_attention_equals_the_formula(queries, earlier, tile, causal, loudness):
    generator, keys = torch.Generator().manual_seed(tile), queries + earlier
    q, k, v = (torch.randn(2, 3, n, 4, generator=generator).double() for n in (queries, keys, keys))
    expected, _ = attend(q * loudness, k, v, causal_mask(queries, keys) if causal else None)
    close(attend_tiled(q * loudness, k, v, causal=causal, tile=tile), expected, 1e-10)


def test_a_tile_of_nothing_is_refused():
    with pytest.raises(cl.InputError, match="tile is 0"):
        attend_tiled(*torch.randn(3, 5, 4), tile=0)


def test_peak_bytes_counts_what_is_alive_at_once(capfd):
    def job():
        torch.zeros(500)
        held = torch.zeros(1000)
        torch.zeros(200)
        return held

    assert peak_bytes(job) == 4 * 1200
    assert capfd.readouterr().err == ""
