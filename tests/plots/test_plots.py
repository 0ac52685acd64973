import html
import io
import warnings

import matplotlib.figure
import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch

import course_lib as cl
from course_lib import plots
from course_lib.layers import causal_mask
from course_lib.plots import fonts
from tests.helpers import AWKWARD_TOKENS


def drawn(figure):
    return figure.axes[0].collections[0].get_array()


@pytest.mark.parametrize(
    "draw",
    [
        lambda tokens: plots.attention(torch.eye(len(tokens)), tokens, title=tokens[1]),
        lambda tokens: plots.bars(dict.fromkeys(tokens, 0.1), title=tokens[1]),
        lambda tokens: plots.bars(["a"], dict.fromkeys(tokens, [0.1])),
        lambda tokens: plots.lines(dict.fromkeys(tokens, [1, 2]), title=tokens[1]),
    ],
)
def test_tokens_show_literally_and_chinese_as_text(draw):
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert "image/png" in draw(AWKWARD_TOKENS).mimebundle()[0]
        svg = draw([*AWKWARD_TOKENS, "我"]).mimebundle()[0]["image/svg+xml"]
    for token in [*AWKWARD_TOKENS, "我"]:
        assert f">{html.escape(token)}</text>" in svg
    assert plt.get_fignums() == []


def test_thirty_tokens_get_thirty_labels_and_keep_the_upper_triangle():
    tokens, weights = [f"t{i}" for i in range(30)], torch.rand(30, 30, requires_grad=True)
    figure = plots.attention(weights, tokens)
    for labels in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        assert [label.get_text() for label in labels] == tokens
    np.testing.assert_allclose(drawn(figure).filled(-1), weights.detach())
    assert drawn(plots.attention(weights, tokens, mask=causal_mask(30))).count() == 30 * 31 // 2


def test_the_colour_scale_is_centred_and_ignores_blocked_cells():
    norm = plots.matrix([[1.0, -3.0], [-np.inf, np.nan]]).axes[0].collections[0].norm
    assert (norm.vmin, norm.vmax) == (-3, 3)


def test_seeds_show_as_their_mean():
    line = plots.lines({"loss": [[1, 2], [3, 6]]}, x=[10, 20]).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[10, 2], [20, 4]]


def test_a_wrong_shape_is_explained():
    with pytest.raises(cl.InputError, match=r"\(queries, keys\)"):
        plots.attention(torch.rand(1, 4, 3, 3))
    with pytest.raises(cl.InputError, match="2 labels for 3"):
        plots.attention(torch.rand(3, 3), ["a", "b"])


def saved(figure, kind="png"):
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("own_axes", [False, True])
def test_chinese_is_saved_as_its_characters(own_axes):
    if fonts.add_fonts(plots.attention(torch.eye(1), ["我"])):
        pytest.skip("no font with Chinese is installed")

    def picture(text):
        ax = matplotlib.figure.Figure().subplots() if own_axes else None
        return saved(plots.attention(torch.eye(3), list(text), ax=ax))

    with warnings.catch_warnings(action="error", category=UserWarning):
        assert picture("我爱你") != picture("你爱我")  # three boxes would be the same in any order


def test_with_no_font_png_says_what_to_install_and_svg_keeps_the_text(monkeypatch, tmp_path):
    monkeypatch.setattr(fonts, "_installed", list)
    monkeypatch.setattr(fonts, "_fonts_for", fonts._fonts_for.__wrapped__)
    figure = plots.attention(torch.eye(3), list("我爱你"))
    with pytest.warns(UserWarning, match="fonts-noto-cjk") as caught:
        saved(figure)
    with warnings.catch_warnings(action="error", category=UserWarning):
        figure.savefig(tmp_path / "map.svg")
    assert len(caught) == 1 and ">爱</text>" in (tmp_path / "map.svg").read_text(encoding="utf-8")
