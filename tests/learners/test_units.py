import numpy as np
import pytest
from scipy.optimize import approx_fprime

from foreload.learners.fitting import ONE, Request, Workbench, fit_units
from foreload.learners.genome import Genome
from foreload.learners.graph import Graph, Unit
from foreload.learners.optimisers import OPTIMISERS
from foreload.learners.optimisers.problem import FAILED, Problem
from foreload.learners.polish import polish_classes, polish_numbers
from foreload.learners.units import FIXED_FORMS, Perceptron, Polynomial, linear

ITERATIVE = [*FIXED_FORMS.values(), Perceptron((4,)), Perceptron((3, 2))]
POLYNOMIALS = [linear(3), Polynomial(((0,), (0, 0, 2), (1, 2)))]


def coefficients(form, width, rng):
    size = len(form.terms) + 1 if isinstance(form, Polynomial) else len(form.owners(width))
    return rng.uniform(-0.3, 0.3, size)


def bench(x, y, fit_rows):
    values = np.zeros((1, len(x) + 2, len(y)), np.float32)
    values[0, : len(x)], values[0, ONE] = x, 1
    return Workbench(values, y[None].astype(np.float32), fit_rows, np.array([1e-9]))


@pytest.mark.parametrize("form", ITERATIVE + POLYNOMIALS, ids=str)
def test_derivatives_match_finite_differences(form):
    rng = np.random.default_rng(0)
    c, x = coefficients(form, 3, rng), rng.uniform(-0.6, 0.6, (3, 7))
    response = form.evaluate(c, x)
    by_coefficient = approx_fprime(c, lambda c: form.evaluate(c, x).output)
    by_input = approx_fprime(np.zeros(3), lambda step: form.evaluate(c, x + step[:, None]).output)
    np.testing.assert_allclose(response.by_coefficient(), by_coefficient.T, atol=1e-6)
    np.testing.assert_allclose(response.by_input(), by_input.T, atol=1e-6)


@pytest.mark.parametrize("form", ITERATIVE, ids=str)
def test_a_unit_fitted_beside_wider_ones_stands_alone(form):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3, 80))
    hidden = getattr(form, "hidden", ())
    genomes = [Genome(inputs, form.name, "LM", (), hidden) for inputs in [(0, 2), (0, 1, 2), (1,)]]
    y = 0.3 * np.sin(x[0] + x[2])
    fitted = fit_units(bench(x, y, 60), [Request(0, genome) for genome in genomes], rng)
    for genome, unit in zip(genomes, fitted, strict=True):
        alone = form.evaluate(unit.coefficients, x[list(genome.inputs)]).output
        np.testing.assert_allclose(np.clip(alone, unit.low, unit.high), unit.output, atol=1e-4)
        assert unit.error == pytest.approx(np.mean((unit.output - y)[60:] ** 2), rel=1e-3)


def test_polynomials_get_their_least_squares_coefficients():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3, 50)), rng.normal(size=50)
    genomes = [Genome((1,), "polynomial", terms=((1, 1),)), Genome((0, 1, 2), "linear")]
    fitted = fit_units(bench(x, y, 40), [Request(0, genome) for genome in genomes], rng)
    expected = np.polynomial.polynomial.polyfit(x[1, :40], y[:40], 2)
    np.testing.assert_allclose(fitted[0].coefficients, expected, atol=1e-5)


def test_a_rational_unit_with_a_pole_among_the_check_rows_is_rejected():
    x = np.append(np.linspace(-0.5, 0.5, 40), [-1.0, -2.0])[None]
    y = np.append(1 / (1 + x[0, :40]), [0, 0])
    request = Request(0, Genome((0,), "rational", "LM"), start=np.array([0.0, 1, 1, 0]))
    assert fit_units(bench(x, y, 40), [request], np.random.default_rng(0))[0].error == FAILED


@pytest.mark.parametrize("name", OPTIMISERS)
def test_each_optimiser_fits_two_known_curves_at_once(name):
    rng, form = np.random.default_rng(0), FIXED_FORMS["exponential"]
    x = np.tile(np.linspace(-1, 1, 30), (2, 1, 1))
    y = np.array([0.2 + 0.6 * np.exp(1.2 * x[0, 0]), -0.3 + 0.9 * np.exp(-0.8 * x[0, 0])])
    problem = Problem(form, x, y, np.zeros(2), np.ones((2, 3), bool))
    with np.errstate(all="ignore"):
        found = OPTIMISERS[name](problem, form.start(rng.uniform(-1 / 3, 1 / 3, (2, 3)), 1), rng)
    assert (np.mean((form.evaluate(found, x).output - y) ** 2, axis=1) < 0.03 * y.var(axis=1)).all()


def test_polishing_recovers_a_graph_that_no_single_unit_fit_could():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (2, 3000))
    y = np.sin(2 * x[0]) * x[1] + 0.5 * np.sin(2 * x[0])
    sine = Unit(FIXED_FORMS["sine"], (0,), np.array([0.1, 0.8, 0.2, 1.5]))
    mixer = Unit(Polynomial(((1,), (0, 1))), (1, 2), np.array([0.0, 0.3, 0.7]))
    polished = polish_numbers(Graph((0, 1), (sine, mixer)), x, y, 30, True).graph
    np.testing.assert_allclose(polished.predict(x), y, atol=1e-3)


def test_polishing_repairs_a_rational_unit_with_a_pole_on_the_new_rows():
    x = np.linspace(-2, 1, 100)[None]
    y = 1 / (1 + 0.3 * x[0])
    graph = Graph((0,), (Unit(FIXED_FORMS["rational"], (0,), np.array([0.0, 1, 1, 0])),))
    np.testing.assert_allclose(polish_numbers(graph, x, y, 50, True).graph.predict(x), y, atol=1e-2)


def test_polishing_one_linear_unit_on_classes_is_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 400))
    y = (x[0] - 0.5 * x[1] + rng.logistic(size=400) > 0.3).astype(float)
    graph = Graph((0, 1), (Unit(linear(2), (0, 1), np.zeros(3)),))
    expected = LogisticRegression(C=1e3).fit(x.T, y).predict_proba(x.T)[:, 1]
    ours = polish_classes(graph, x, y, 12, False).graph.predict(x)
    np.testing.assert_allclose(ours, expected, atol=1e-3)
