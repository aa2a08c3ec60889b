import csv
import re
from fractions import Fraction

import numpy as np
import pytest

# The model, and the least number of correct digits in any coefficient.
NIST = {
    "Norris": ("degree=1", 11),
    "Pontius": ("degree=2", 11),
    "NoInt1": ("intercept=false", 14),
    "NoInt2": ("intercept=no", 14),
    "Filip": ("degree=10", 6),
    "Longley": ("degree=1", 10),
    "Wampler1": ("degree=5", 8),
    "Wampler2": ("degree=5", 11),
    "Wampler3": ("degree=5", 8),
    "Wampler4": ("degree=5", 7),
    "Wampler5": ("degree=5", 5),
}
PEARSON = [(0, 5.9), (0.9, 5.4), (1.8, 4.4), (2.6, 4.6), (3.3, 3.5)]
PEARSON += [(4.4, 3.7), (5.2, 2.8), (6.1, 2.8), (6.5, 2.4), (7.4, 1.5)]


def close(values, digits):
    return pytest.approx(values, rel=10.0**-digits, abs=0)


def save(path, **columns):
    rows = zip(*columns.values(), strict=True)
    path.write_text("\n".join([",".join(columns), *(",".join(repr(float(x)) for x in row) for row in rows)]))
    return path


def exact_fit(predictors, y, degree=1, intercept=True):
    """Coefficients, standard errors and R squared in rational arithmetic."""
    terms = [[Fraction(float(x)) ** (k + 1) for x in column] for column in predictors for k in range(degree)]
    x = np.array([[Fraction(1)] * len(y)] * intercept + terms)
    y = np.array([Fraction(float(value)) for value in y])
    n = len(x)
    system = np.hstack([x @ x.T, np.identity(n, object)])
    for k in range(n):
        system[k] /= system[k, k]
        for other in set(range(n)) - {k}:
            system[other] -= system[other, k] * system[k]
    coefficients = system[:, n:] @ (x @ y)
    rss = sum((y - coefficients @ x) ** 2)
    errors = [float(rss / (len(y) - n) * v) ** 0.5 for v in system[:, n:].diagonal()]
    return (
        list(map(float, coefficients)),
        errors,
        float(1 - rss / sum((y - intercept * sum(y) / len(y)) ** 2)),
    )


@pytest.fixture
def fit(warpmark, variant):
    def solve(path, *settings):
        options = " ".join(f"--set {each}" for each in settings)
        return warpmark.json(f"solve linreg --variant {variant} {options} --input", path)["result"]

    return solve


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(fit, data, name):
    path = data / "regression" / f"{name}.dat"
    model, digits = NIST[name]
    text = path.read_text()
    certified = np.array(re.findall(r"^\s*B\d+\s+(-?[\d.]\S*)\s+(\S+)\s*$", text, re.MULTILINE), float)
    result = fit(path, model)
    assert result["rank"] == len(certified)
    assert result["coefficients"] == close(list(certified[:, 0]), digits)
    exact = name in ("Wampler1", "Wampler2")
    assert result["standard_errors"] == pytest.approx(list(certified[:, 1]), rel=1e-9, abs=1e-9 * exact)
    assert result["r_squared"] == close(float(re.search(r"R-Squared\s+(\S+)", text)[1]), 11)


def test_pearsons_points_however_they_are_saved(fit, tmp_path):
    (tmp_path / "plain.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in PEARSON))
    rows = "".join(f"{x};{y}\r\n\r\n" for x, y in PEARSON).replace(".", ",")
    (tmp_path / "excel.csv").write_text("\ufeffPearson's points\r\nx;y\r\n" + rows, encoding="utf-8")
    np.save(tmp_path / "fortran.npy", np.asfortranarray(PEARSON))
    result = fit("plain.csv")
    assert result["coefficients"] == close([5.76118519, -0.53957727], 8)
    assert (result["target"], result["terms"], result["passes"]) == ("y", ["intercept", "x"], 1)
    assert fit("excel.csv") == result
    assert fit("fortran.npy")["coefficients"] == result["coefficients"]


def test_target_by_name_or_number(fit, tmp_path, rng):
    a, price, b = rng.normal(size=(3, 30))
    path = save(tmp_path / "t.csv", a=a, price=price, b=b)
    result = fit(path, "target=price", "degree=2", "intercept=0")
    coefficients, errors, r_squared = exact_fit([a, b], price, degree=2, intercept=False)
    assert result["terms"] == ["a", "a^2", "b", "b^2"]
    assert result["coefficients"] == close(coefficients, 12)
    assert result["standard_errors"] == close(errors, 12)
    assert result["r_squared"] == close(r_squared, 12)
    assert fit(path, "target=2", "degree=2", "intercept=0") == result


@pytest.mark.parametrize(("start", "step", "degree"), [(1.7e9, 1, 1), (1.7e9, 60, 3), (1.7e18, 1e6, 2)])
def test_timestamps(fit, tmp_path, rng, start, step, degree):
    ticks = np.arange(200.0)
    time, y = start + step * ticks, 20 + (ticks / 50) ** degree + rng.normal(0, 0.1, 200)
    result = fit(save(tmp_path / "t.csv", time=time, y=y), f"degree={degree}")
    coefficients, errors, r_squared = exact_fit([time], y, degree)
    assert result["coefficients"] == close(coefficients, 11)
    assert result["standard_errors"] == close(errors, 9)
    assert result["r_squared"] == close(r_squared, 13)


def test_a_nearly_exact_fit_has_the_right_standard_errors(fit, tmp_path, rng):
    a, b, noise = rng.normal(size=(3, 100))
    y = 1 + 2 * a - 3 * b + 1e-10 * noise
    result = fit(save(tmp_path / "t.csv", a=a, b=b, y=y))
    coefficients, errors, _ = exact_fit([a, b], y)
    assert result["coefficients"] == close(coefficients, 14)
    assert result["standard_errors"] == close(errors, 5)


def test_nearly_equal_columns_are_not_dependent(fit, tmp_path, rng):
    a, difference = rng.normal(size=(2, 100))
    b = a + 1e-11 * difference
    result = fit(save(tmp_path / "t.csv", a=a, b=b, y=a + 2 * b))
    assert result["rank"] == 3
    assert result["coefficients"][1:] == close([1, 2], 4)


def test_dependent_columns_are_named_and_left_out(fit, tmp_path, rng):
    a, b, c, y = rng.normal(size=(4, 60))
    rounded = [float(f"{value:.15g}") for value in 0.1 * a + b]
    result = fit(save(tmp_path / "t.csv", a=a, b=b, mix=rounded, same=[0.1] * 60, c=c, copy=a, y=y))
    assert (result["rank"], result["dependent"]) == (4, ["mix", "same", "copy"])
    assert "mix, same, copy" in result["warning"]
    coefficients, errors, _ = exact_fit([a, b, c], y)
    for key, expected in (("coefficients", coefficients), ("standard_errors", errors)):
        assert [result[key][i] for i in (0, 1, 2, 5)] == close(expected, 11)
        assert [result[key][i] for i in (3, 4, 6)] == [None] * 3


def test_what_is_undefined_is_null(fit, tmp_path):
    through_both = fit(save(tmp_path / "two.csv", x=[1, 3], y=[5, 9]))
    assert through_both["coefficients"] == close([3, 2], 14)
    assert through_both["standard_errors"] == [None, None]
    flat = fit(save(tmp_path / "flat.csv", x=[1, 2, 4], y=[0.1] * 3))
    assert (flat["coefficients"], flat["r_squared"]) == ([0.1, 0], None)


def test_huge_and_tiny_columns(fit, tmp_path, rng):
    a, b, y = rng.normal(size=(3, 20))
    result = fit(save(tmp_path / "t.csv", a=a * 1e200, b=b * 1e-200, y=y))
    assert result["coefficients"] == close(list(np.array(exact_fit([a, b], y)[0]) * [1, 1e-200, 1e200]), 12)


def test_overflow_is_refused(warpmark, variant, tmp_path):
    save(tmp_path / "t.csv", x=[1e300 if i == 1 else i for i in range(100)], y=range(100))
    assert "t.csv: the fit overflows" in warpmark.refusal(f"solve linreg --input t.csv --variant {variant}")


def test_output_as_csv_and_npy(warpmark, tmp_path):
    (tmp_path / "t.csv").write_text('=a,"b, twice",y\n1,2,3\n2,4,5.5\n3,6,6.5\n4,8,9\n')
    result = warpmark.json("solve linreg --input t.csv --output fit.csv")["result"]
    header, *rows = csv.reader((tmp_path / "fit.csv").read_text().splitlines())
    assert header == ["term", "coefficient", "standard_error"]
    assert [row[0] for row in rows] == ["intercept", "'=a", "b, twice"]
    assert [float(row[1]) for row in rows[:2]] == result["coefficients"][:2]
    assert rows[2][1:] == ["", ""]
    warpmark("solve linreg --input t.csv --output fit.npy")
    expected = np.array([result["coefficients"], result["standard_errors"]], float).T
    np.testing.assert_array_equal(np.load(tmp_path / "fit.npy"), expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n1,2\n2,nan\n3,4\n", "", r"t.csv.*3.*y"),
        ("x,y\n1,2\n,3\n3,4\n", "", r"t.csv.*3.*x"),
        ("x,city,y\n1,Oslo,2\n2,Rome,3\n3,Bern,5\n", "", r"t.csv.*city"),
        ("x,y\n1,2\n2,3\n", "--set degree=2", r"t.csv: fewer rows \(2\) than unknowns \(3\)"),
        ("y\n1\n2\n", "", "t.csv: has only one column"),
        ("x,price\n1,2\n2,3\n", "--set target=prise", "t.csv: .*prise.*price"),
        ("x,y\n1,2\n2,3\n", "--set target=0", "numbered 1 to 2"),
        ("1," * 40 + "1\n", "--set degree=30", "limit is 1024 terms"),
    ],
)
def test_bad_input_is_named(warpmark, tmp_path, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    assert re.search(message, warpmark.refusal(f"solve linreg --input t.csv {options}"))


def test_run_checks_a_users_file(warpmark, tmp_path, rng):
    np.save(tmp_path / "t.npy", rng.normal(size=(500, 4)).astype(np.float32))
    [case] = warpmark.json("run linreg --input t.npy --set target=1 --variant cpu --threads 1")["cases"]
    assert (case["status"], case["result"]["target"]) == ("ok", "column 1")
