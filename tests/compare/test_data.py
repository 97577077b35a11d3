"""Arrays, Series, DataFrames and figures as answers."""

import io
import json
import random
from datetime import date

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from grader import compare
from grader.compare.base import Context
from grader.kinds import outputs
from grader.model import answers, values
from grader.model.assignment import Comparison
from grader.model.observed import Observed, Output
from grader.sandbox.guest.plain import encode

mpl.use("agg")


def output(value):
    return Output("value", json.loads(json.dumps(encode(value))), "x")


def message(expected, got, **options):
    context = Context(Comparison(**options))
    difference = compare.difference("x", output(expected), output(got), context)
    return difference.message if difference else ""


RAIN = pd.DataFrame({"city": ["Oslo", "Rome", "Bern"], "mm": [2.5, None, 1.0], "days": [3, 1, 2]})
DAYS = pd.date_range("2024-01-01", periods=3)
DATED = RAIN.set_index(DAYS)


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        (RAIN, RAIN.convert_dtypes()),
        (RAIN, RAIN.astype(object)),
        (RAIN, RAIN.astype({"city": "category", "days": "int8", "mm": "float32"})),
        (RAIN, RAIN.assign(mm=RAIN.mm + 1e-12)),
        (RAIN, RAIN.set_axis([0, 1, 2]).rename_axis("row")),
        (RAIN.days, RAIN.days.rename("count")),
        (pd.Series([1, None], dtype="Int64"), pd.Series([1, None])),
        (DATED, RAIN.set_index(DAYS.as_unit("s"))),
        (DATED, RAIN.set_axis([date(2024, 1, day) for day in (1, 2, 3)])),
        (RAIN.set_index("city"), RAIN.astype({"city": "category"}).set_index("city")),
        (RAIN.iloc[:0], pd.DataFrame(columns=RAIN.columns)),
        (pd.cut(RAIN.days, [0, 2, 4]), pd.cut(RAIN.days, [0.0, 2.0, 4.0])),
        (RAIN.columns, ["city", "mm", "days"]),
        (RAIN.city.unique(), np.array(["Oslo", "Rome", "Bern"])),
        (DAYS[0], DAYS[0].to_pydatetime()),
        ({"a": [RAIN.dtypes]}, {"a": [RAIN.copy().dtypes]}),
    ],
)
def test_the_same_data_stored_another_way_passes(expected, got):
    assert not values.holds_an_object(json.dumps(encode(expected)))
    assert message(expected, got) == message(got, expected) == ""


@pytest.mark.parametrize(
    ("expected", "got", "told"),
    [
        (RAIN, RAIN.fillna(0), "x: column 'mm', row 1: expected a missing value, got 0.0"),
        (RAIN, RAIN.drop(columns="mm"), "x: lacks the column 'mm'"),
        (RAIN, RAIN.reset_index(), "x: should not have the column 'index'"),
        (RAIN, RAIN.iloc[:, ::-1], "x: the columns are in the wrong order"),
        (RAIN, RAIN.dropna(), "expected (3, 3), got (2, 3); lacks the row ['Rome', None, 1]"),
        (RAIN, RAIN.sort_values("days"), "x: the rows are in the wrong order"),
        (RAIN, RAIN.set_axis([1, 2, 3]), "x: the index differs at position 0: expected 0, got 1"),
        (RAIN, RAIN.astype({"days": str}), "'days' has the wrong type: expected integer, got text"),
        (RAIN, RAIN.astype({"days": float}), "expected integer, got float"),
        (DATED, RAIN.set_axis(DAYS.astype(str)), "the index has the wrong type: expected datetime"),
        (DATED, DATED.tz_localize("UTC"), "got '2024-01-01 00:00:00+00:00'"),
        (RAIN.days, RAIN[["days"]], "wrong type: expected Series([3, 1, 2]), got DataFrame({'days"),
        (RAIN.days, [3, 1, 2], "wrong type"),
        ([3, 1, 2], RAIN.days, "wrong type"),
        (
            {"a": RAIN.set_index(["city", "days"])},
            {"a": RAIN.set_index(["city", "days"]) * 2},
            "x['a']: column 'mm', row ('Oslo', 3): expected 2.5, got 5.0",
        ),
        (np.ones((2, 3)), np.ones((3, 2)), "x: wrong shape: expected (2, 3), got (3, 2)"),
        ([np.ones(3)], [np.ones((3, 1))], "x[0]: wrong shape: expected (3,), got (3, 1)"),
    ],
)
def test_a_difference_is_told_in_the_datas_terms(expected, got, told):
    assert told in message(expected, got)


def test_ignore_order_moves_whole_rows_and_columns():
    shuffled = RAIN.sort_values("days").iloc[:, ::-1]
    for order in True, "deep":
        for got in shuffled, shuffled.reset_index(drop=True):
            assert not message(RAIN, got, ignore_order=order)
            assert not message(got, RAIN, ignore_order=order)
        assert "lacks the row" in message(RAIN, RAIN.assign(days=[1, 2, 3]), ignore_order=order)
        swapped = pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"a": [2], "b": [1]})
        assert message(*swapped, ignore_order=order)
    by_city = RAIN.set_index("city").days
    assert message(by_city, by_city.set_axis(by_city.index[::-1]), ignore_order=True)
    assert not message([RAIN, DATED], [DATED, RAIN], ignore_order=True)
    assert message([RAIN, DATED], [RAIN, RAIN], ignore_order=True)


def test_a_long_table_may_be_shuffled_and_rounded():
    expected = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["a", "b"])
    got = (expected * (1 + 1e-12)).sample(frac=1, random_state=0)
    assert not message(expected, got, ignore_order=True)
    assert "column 'b', once sorted" in message(expected, got.assign(b=0.0), ignore_order=True)
    mixed_up = got.assign(b=got.b.to_numpy()[::-1])
    assert "lacks the row" in message(expected, mixed_up, ignore_order=True)


def test_a_checker_gets_a_tables_columns_and_index():
    table = values.decode(encode(RAIN.set_index("city")))
    assert (table.shape, list(table), table["mm"]) == ((3, 2), ["mm", "days"], [2.5, None, 1.0])
    assert table.index == ["Oslo", "Rome", "Bern"]


def random_frame(rng):
    rows = rng.randint(1, 6)
    makers = [
        lambda: rng.randint(0, 3),
        lambda: rng.choice([None, rng.uniform(-5, 5), rng.uniform(-5, 5)]),
        lambda: rng.choice("abc"),
        lambda: rng.random() < 0.5,
        lambda: DAYS[rng.randrange(3)],
    ]
    columns = {
        name: [make() for _ in range(rows)] for name, make in zip("ifsbd", makers, strict=True)
    }
    frame = pd.DataFrame(columns).astype({"f": float})
    keys = rng.choice([[], ["s"], ["d"], ["s", "i"]])
    return frame.set_index(keys) if keys else frame


def is_accepted_by(oracle, *args, **options):
    try:
        oracle(*args, **options)
    except AssertionError:
        return False
    return True


def test_frames_are_equal_when_pandas_says_so():
    rng, verdicts = random.Random(1), []
    changes = [
        lambda frame: frame.assign(f=frame.f + rng.choice([0.001, 0.009, 0.011, 1])),
        lambda frame: frame.sample(frac=1, random_state=rng.randrange(99)),
        lambda frame: frame.fillna({"f": 0.0}),
        lambda frame: frame.dropna(),
        lambda frame: frame.assign(b=frame.b.to_numpy()[::-1]),
        lambda frame: frame.set_axis(frame.index[::-1]),
    ]
    for _ in range(120):
        expected = random_frame(rng)
        got = rng.choice(changes)(expected)
        verdicts.append(
            is_accepted_by(pd.testing.assert_frame_equal, got, expected, atol=0.01, rtol=0)
        )
        assert (not message(expected, got, tolerance=0.01)) == verdicts[-1], (expected, got)
        shuffled = got.sample(frac=1, random_state=0)
        assert not (verdicts[-1] and message(expected, shuffled, tolerance=0.01, ignore_order=True))
    assert 20 < sum(verdicts) < 100


def test_arrays_are_equal_when_numpy_says_so():
    rng, verdicts = np.random.default_rng(1), []
    for _ in range(200):
        expected = rng.normal(size=rng.integers(1, 40, size=rng.integers(1, 3)))
        expected.flat[0] = rng.choice([np.nan, np.inf, 1])
        got = expected.T.copy() if rng.random() < 0.2 else expected.copy()
        got.flat[rng.integers(got.size)] *= rng.choice([1.0001, 1.1, np.nan])
        verdicts.append(
            is_accepted_by(np.testing.assert_allclose, got, expected, 1e-3, strict=True)
        )
        assert (not message(expected, got, relative_tolerance=1e-3)) == verdicts[-1]
    assert 20 < sum(verdicts) < 180


@pytest.mark.parametrize("kind", ["table", "figure"])
def test_malformed_data_is_refused(kind):
    short = encode(RAIN)
    dict(dict(short["table"]["dict"])["levels"][0]["dict"])["cells"].pop()
    for content in 1, {"dict": []}, short["table"]:
        with pytest.raises(ValueError, match=r"Expected|missing|malformed"):
            values.decode({kind: content})


def test_equal_wrong_tables_are_one_symptom():
    digests = [answers.digest(Observed({"x": output(each)})) for each in (RAIN, RAIN.copy(), DATED)]
    assert digests[0] == digests[1] != digests[2]


MONTHS = pd.Series(range(12), index=list("abcdefghijkl"))
MONTHLY = pd.Series([1, 3, 2], index=pd.date_range("2024-01-31", periods=3, freq="ME"))
GROUPED = "pd.DataFrame({'x': x, 'y': y}).plot.bar(ax=ax, legend=False)"


def plot(code):
    ax = Figure().subplots()
    exec(code, {**globals(), "ax": ax, "x": [1, 2, 3], "y": [4, 6, 5]})
    return ax


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ("ax.plot(x, y)", "ax.plot(x[::-1], y[::-1], 'r--o', lw=3); ax.grid(); ax.set_title('t')"),
        ("ax.plot(x, y)", "pd.Series(y, x, name='n').plot(ax=ax)"),
        ("ax.scatter(x, y)", "ax.plot(x[1:], y[1:], 'o'); ax.scatter(1, 4, s=99)"),
        ("ax.bar(RAIN.city, RAIN.days)", "RAIN.plot.bar(x='city', y='days', ax=ax)"),
        ("ax.barh(RAIN.city, y)", "ax.barh(x, y, 0.2); ax.set_yticks(x, RAIN.city)"),
        ("ax.scatter(x, y, c=[0, 1, 1])", "ax.scatter(1, 4); ax.scatter(x[1:], y[1:])"),
        ("ax.plot(x, y); ax.scatter(x, y)", "ax.plot(x, y, 'o-')"),
        ("ax.hist(y, 3)", "ax.hist(y, 3); ax.set_xticks(y, y)"),
        ("ax.bar(list('abc'), y)", "ax.bar(list('pqr'), y); ax.set_xticks(range(3), list('abc'))"),
        ("ax.bar(list('abc'), y)", "ax.bar(list('abc'), y); ax.set_xticks([0, 2])"),
        ("ax.bar(list('abc'), y)", "ax.bar(list('abc'), y); ax.set_xticks([])"),
        ("ax.hist(y, 5)", "ax.hist(y, 5, histtype='stepfilled')"),
        ("ax.hist(y, 5, histtype='step')", "ax.stairs(*np.histogram(y, 5), fill=True)"),
        ("ax.barh([4.5, 5.5], [1, 2])", "ax.hist(y, 2, histtype='step', orientation='horizontal')"),
        ("ax.plot(x, y)", "ax.plot(x, y); ax.axhline(0); ax.axvline(0)"),
        (GROUPED, "ax.bar(np.arange(3) - 0.2, x); ax.bar(np.arange(3) + 0.2, y)"),
        (GROUPED, "ax.bar(np.arange(3), x); ax.bar(np.arange(3) + 0.4, y)"),
        ("ax.boxplot(y + [5, 99])", "pd.Series(y + [5, 99], name='n').plot.box(ax=ax)"),
        ("ax.bar(x, y)", "pd.Series(y, x).plot.bar(ax=ax)"),
        ("ax.hist(y, 2)", "pd.Series(y).plot.hist(bins=2, rwidth=0.5, ax=ax)"),
        ("ax.plot(DAYS, DATED.days)", "DATED.days.plot(ax=ax)"),
        ("ax.plot(MONTHLY)", "MONTHLY.plot(ax=ax)"),
        ("ax.plot(MONTHS)", "MONTHS.plot(ax=ax)"),
        ("ax.pie(y, labels=x)", "pd.Series(y, x).plot.pie(ax=ax, shadow=True)"),
        ("ax.boxplot([x, y])", "ax.boxplot([x, y], widths=0.1, patch_artist=True)"),
        ("ax.imshow([x, y])", "ax.figure.colorbar(ax.pcolormesh([x, y], cmap='gray'))"),
        ("ax.fill_between(x, y)", "ax.fill_between(x, y, alpha=0.1)"),
        (
            "ax.plot(x, label='a'); ax.plot(y, label='b'); ax.legend()",
            "ax.plot(y); ax.plot(x); ax.legend(['b', 'a'])",
        ),
    ],
)
def test_a_figure_drawn_another_way_passes(expected, got):
    assert output(plot(expected)).content != output(plot("")).content
    assert message(plot(expected), plot(got).figure) == ""


@pytest.mark.parametrize(
    ("expected", "got", "told"),
    [
        ("ax.plot(x, y)", "", "nothing is drawn"),
        ("ax.plot(x, y)", "ax.plot(y, x)", "expected (1.0, 4.0), got (4.0, 1.0)"),
        ("ax.plot(x, y)", "ax.bar(x, y)", "wrong kind of plot: expected line, got bar"),
        ("ax.plot(x, y)", "ax.plot(x, y); ax.axhline(1)", "should not have the series"),
        ("ax.semilogy(x, y)", "ax.plot(x, y)", "scale of the y axis: expected 'log'"),
        ("ax.plot(y); ax.set_xlabel('t')", "ax.plot(y)", "x axis: expected 't', got nothing"),
        ("ax.bar(RAIN.city, y)", "ax.bar(x, y)", "expected ('Oslo', 4.0), got (1.0, 4.0)"),
        ("ax.bar(RAIN.city, y)", "ax.bar(RAIN.city[::-1], y[::-1])", "got ('Bern', 5.0)"),
        ("ax.hist(y, 2)", "ax.hist(y, 3)", "wrong number of points: expected 2, got 3"),
        ("ax.hist(y, 2)", "ax.hist(x, 2, histtype='step')", "got (1.5, 1.0)"),
        ("ax.bar(['a', 'b'], 1)", "ax.bar(['a', 'b'], 1); ax.set_xticks([0, 1], 'ba')", "got ('b'"),
        ("ax.plot(['a'], 1)", "ax.plot(['a'], 1); ax.set_xticks([0], ['b'])", "got ('b'"),
        ("ax.plot(y); ax.axhline(0)", "ax.plot(y)", "lacks the series"),
        ("ax.scatter(x, y)", "ax.scatter(x, y, alpha=0)", "nothing is drawn"),
        (GROUPED, "ax.bar(np.arange(3) - 0.2, y); ax.bar(np.arange(3) + 0.2, x)", "got (0.0, 4.0)"),
        (GROUPED, "ax.bar(np.arange(3) + 0.8, x); ax.bar(np.arange(3) + 1.2, y)", "got (1.0, 1.0)"),
        ("ax.boxplot(x)", "ax.boxplot(y)", "(box)"),
        ("ax.imshow([x]); ax.set_yticks([0], ['a'])", "ax.imshow([x])", "name of a row"),
        ("ax.imshow([x, y])", "ax.imshow([y, x])", "(image)"),
        ("ax.scatter(x, y, c=x)", "ax.scatter(x, y, c=y)", "got (1.0, 4.0, 4.0)"),
        ("ax.scatter(x, y, c=x)", "ax.scatter(x, y)", "not coloured"),
        ("ax.plot(DATED.days)", "DATED.days.shift(1, 'D').plot(ax=ax)", "got ('2024-01-02 00"),
        (
            "ax.plot(x); ax.plot(y); ax.legend(['a', 'b'])",
            "ax.plot(x); ax.plot(y); ax.legend(['b', 'a'])",
            "the series 'a' (line)",
        ),
    ],
)
def test_a_figure_that_shows_something_else_fails(expected, got, told):
    assert told in message(plot(expected), plot(got))


def test_a_figure_is_the_same_once_it_is_rendered():
    code = "ax.scatter(x, y, c=x); ax.bar(RAIN.city, y); ax.quiver(x, y, x, y)"
    saved = plot(code)
    saved.figure.savefig(io.BytesIO())
    assert message(plot(code), saved) == ""


def test_an_empty_figure_is_not_recorded():
    reference = Observed({"line 1": output(Figure())})
    assert "x is an empty figure" in outputs.validate_effects(None, reference)


DRAWS = "import matplotlib.pyplot as plt\ndef f(y):\n    plt.plot(y)\n    plt.title('Rain')\n"


def test_what_a_function_draws_is_its_answer(bench):
    cases = """
        [[case]]
        name = "call"
        function = "f"
        args = [[1, 2]]
        [[case]]
        name = "code"
        code = "_ = f([1, 2])\\ndrawn_figures()[-1]"
    """
    bench.given_cases(cases, DRAWS, "limits = { seconds = 20 }")
    tidy = DRAWS + "    plt.clf()\n    plt.close()\n    return 'done'\nf([5])\n"
    assert bench.verdicts(tidy) == {"call": "passed", "code": "passed"}
    for case in bench.grade(DRAWS.replace("Rain", "Sun")).cases:
        assert "the title: expected 'Rain', got 'Sun'" in case.message
