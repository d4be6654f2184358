import io

import numpy as np
import pytest
from matplotlib.collections import PatchCollection
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from qp.twin import GranularBallTwinSVC, TwinSVC, granular_balls, plot_twin


def drawn(model, X, y, kind):
    ax = plot_twin(model, X, y, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [artist for artist in ax.collections if isinstance(artist, kind)]


@pytest.mark.parametrize("options", [{}, {"multi_class": "ovr"}, {"kernel": "rbf"}])
def test_lines_lie_on_the_planes(blobs, options):
    X, y = blobs(features=2, seed=2)
    model = GranularBallTwinSVC(**options).fit(X, y)
    lines = drawn(model, X, y, ContourSet)
    assert len(lines) == 6
    for plane, line in enumerate(lines):
        values = model.model_.plane_values(line.get_paths()[0].vertices)
        assert_allclose(values.reshape(-1, 6)[:, plane], 0, atol=1e-2)


def test_circles_are_the_balls_and_labels_stay_text(blobs):
    X, y = blobs(features=2)
    y = np.array([r"$\bad$", "_b", "c"])[y]
    balls = granular_balls(X, y)
    (circles,) = drawn(balls, X, y, PatchCollection)
    boxes = np.array([path.get_extents().get_points() for path in circles.get_paths()])
    assert_allclose(boxes.mean(axis=1), balls.centers, atol=1e-6)
    assert_allclose(boxes[:, 1, 0] - boxes[:, 0, 0], 2 * balls.radii, atol=1e-6)
    assert [text.get_text() for text in circles.axes.get_legend().get_texts()] == sorted(set(y))


def test_only_two_features_can_be_drawn(blobs):
    X, y = blobs(features=3)
    with pytest.raises(ValueError, match="needs 2 features"):
        plot_twin(TwinSVC().fit(X, y), X[:, :2], y)
