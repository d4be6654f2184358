import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from pbscm.data import ReadOptions, load, load_like, read_rows, split
from pbscm.errors import InputError


@pytest.fixture(scope="module")
def bupa():
    return load("bupa")


def test_by_default_every_row_trains(bupa):
    for parts in (split(bupa), split(bupa, size=345)):
        assert parts.test is None
        assert parts.train.digest() == bupa.digest()


@pytest.mark.parametrize("seed", [0, 1, 2**70])
def test_draws_are_nested_ordered_and_complete(bupa, seed):
    smaller = set()
    for size in (25, 50, 344):
        parts = split(bupa, size=size, seed=seed)
        rows = parts.train.rows.tolist()
        assert len(rows) == size
        assert rows == sorted(rows)
        assert smaller < set(rows)
        assert sorted(rows + parts.test.rows.tolist()) == list(range(345))
        assert np.array_equal(parts.train.X, bupa.X[rows])
        assert np.array_equal(parts.test.y, bupa.y[parts.test.rows])
        smaller = set(rows)


def test_a_seed_gives_the_same_rows_in_every_release(bupa):
    # Published results and instances depend on this.
    assert split(bupa, size=6).train.rows.tolist() == [11, 92, 150, 196, 269, 340]


def test_every_row_is_as_likely(bupa):
    drawn = np.concatenate([split(bupa, size=115, seed=seed).train.rows for seed in range(300)])
    # Binomial(300, 1/3) has mean 100 and deviation 8.2.
    assert np.abs(np.bincount(drawn, minlength=345) - 100).max() < 37


@pytest.mark.parametrize(
    ("scale", "scaler"), [("minmax", MinMaxScaler), ("standard", StandardScaler)]
)
def test_scaling_is_fitted_to_the_training_rows(scale, scaler):
    # ecoli has a constant column.
    data = load("ecoli")
    before = data.digest()
    parts = split(data, size=60, scale=scale)
    fitted = scaler().fit(data.X[parts.train.rows])
    for part in (parts.train, parts.test):
        np.testing.assert_allclose(part.X, fitted.transform(data.X[part.rows]), atol=1e-12)
    assert parts.train.preparation == parts.test.preparation
    assert data.digest() == before
    with pytest.raises(InputError, match="already scaled"):
        split(parts.train, size=10)


@pytest.mark.filterwarnings("ignore:filled in")
def test_gaps_are_filled_from_the_training_rows(write):
    text = "a,c,y\n0,u,0\n4,u,1\n?,?,0\n100,v,1\n200,v,0\n300,v,0\n?,?,1\n"
    data = load(write(text), ReadOptions(missing="impute"))
    assert data.X[2].tolist() == [100, 0, 1]
    parts = split(data, rows=[0, 1, 2])
    assert parts.train.X[2].tolist() == parts.test.X[-1].tolist() == [2, 1, 0]
    test = load_like(write("a,c,y\n?,v,1\n", "test.csv"), data.preparation)
    assert split(data, rows=[0, 1, 2], test=test, scale="minmax").test.X.tolist() == [[0.5, -1, 1]]


@pytest.mark.filterwarnings("ignore:dropped")
def test_rows_are_numbered_as_in_the_file(write):
    data = load(write("a,y\n5,0\n?,1\n7,1\n8,0\n"), ReadOptions(missing="drop"))
    parts = split(data, rows=[3, 2])
    assert (parts.train.X.tolist(), parts.test.rows.tolist()) == ([[7], [8]], [0])
    with pytest.raises(InputError, match="no row 1; it was dropped"):
        split(data, rows=[0, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 346}, "larger than bupa, which has 345 rows"),
        ({"size": 0}, "at least 2"),
        ({"size": 9, "seed": -1}, "--seed"),
        ({"size": 9, "rows": [0, 1]}, "not both"),
        ({"rows": [0, 345]}, "from 0 to 344"),
        ({"rows": [0, 1, 1]}, "row 1 more than once"),
        ({"rows": []}, "list of row numbers"),
        ({"rows": [1, 2]}, "only one class"),
        ({"scale": "zscore"}, "'minmax'"),
    ],
)
def test_splits_that_cannot_be_made(bupa, arguments, message):
    with pytest.raises(InputError, match=message):
        split(bupa, **arguments)


def test_the_positive_class_must_be_in_training():
    with pytest.raises(InputError, match="no training row is of class 7"):
        split(load("glass", ReadOptions(positive=7)), rows=range(100))


@pytest.mark.filterwarnings("ignore:.*training did not")
def test_test_sets_that_do_not_fit(write, bupa):
    data = load(write("a,y\n1,0\n2,1\n"))
    for text, message in [("a,y\n1,-1\n", "has the labels -1"), ("a\n1\n", "no label column")]:
        with pytest.raises(InputError, match=message):
            split(data, test=load_like(write(text), data.preparation))
    with pytest.raises(InputError, match="not prepared like"):
        split(data, test=bupa)


@pytest.mark.parametrize(
    "text", ["3\n1\n20", "\ufeffrow\r\n3\r\n\r\n1\r\n20.0\r\n", "[3, 1, 20]", "# 7\n3;1 20 # 8\n"]
)
def test_rows_files(write, text):
    assert read_rows(write(text)) == [3, 1, 20]


@pytest.mark.parametrize("text", ["", "row\n", "1\n-2\n", "1\n2.5\n", "1\nx\n", "0-9\n"])
def test_bad_rows_files(write, text):
    with pytest.raises(InputError, match="row number"):
        read_rows(write(text))
