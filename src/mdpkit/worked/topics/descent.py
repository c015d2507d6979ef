"""Gradient descent: the gradient and the minimum, the table of steps, and which rates are stable."""

from fractions import Fraction
from functools import partial

from mdpkit.descent import Descent, LeastSquares, Quadratic
from mdpkit.descent.gradient_descent import behaviour
from mdpkit.errors import ModelError
from mdpkit.kernels.table import Number
from mdpkit.worked.document import Equation, Equations, Figure, Paragraph, Table
from mdpkit.worked.facts import Facts, Working
from mdpkit.worked.inline import Factor, Given, Inline, Listing, formula, joined, polynomial, vector
from mdpkit.worked.items import Item, Own
from mdpkit.worked.language import say


def facts(descent: Descent) -> Facts:
    known: Facts = {"rate": Listing([*map(Given, descent.rates)]), "steps": str(descent.steps)}
    known["start"] = vector(map(Given, descent.start))
    if isinstance(objective := descent.objective, Quadratic):
        none = say("word.none")
        known["minimum"] = lambda: vector(objective.minimum) if objective.minimum else none
        known["least_value"] = lambda: objective.value(objective.minimum) if objective.minimum else none
        known["largest_stable_rate"] = lambda: objective.largest_stable_rate or none
    return known


def _indexed(letter: str, count: int) -> list[Inline]:
    return [formula(letter)] if count == 1 else [formula(f"{letter}_{index + 1}") for index in range(count)]


def _slopes(size: int) -> list[Inline]:
    return [formula("J′(w)")] if size == 1 else [formula("∂J/∂{w}", w=weight) for weight in _indexed("w", size)]


def _quadratic(descent: Descent) -> Quadratic:
    if not isinstance(descent.objective, Quadratic):
        raise ModelError("Only a quadratic or least squares can be analysed; of any other function, show the steps.")
    return descent.objective


def _expanded(objective: Quadratic) -> Inline:
    weights, hessian = _indexed("w", objective.size), objective.hessian
    squares = [(hessian[i, i] / 2, formula("{w}^2", w=weight)) for i, weight in enumerate(weights)]
    pairs = [(i, j) for i in range(objective.size) for j in range(i + 1, objective.size)]
    products: list[tuple[Fraction, Inline]] = [(hessian[i, j], [weights[i], " ", weights[j]]) for i, j in pairs]
    return polynomial([*squares, *products, *zip(objective.linear, weights, strict=True), (objective.constant, "")])


def objective(descent: Descent) -> Working:
    if isinstance(problem := descent.objective, LeastSquares):
        inputs, weights = _indexed("x", problem.size - problem.intercept), _indexed("w", problem.size)
        rows: list[list[Inline]] = [[*map(Given, point)] for point in problem.points]
        yield Table([*inputs, formula("y")], rows, say("descent.points"), given=len(inputs) + 1)
        terms: list[Inline] = [[weight, " ", each] for weight, each in zip(weights, inputs, strict=False)]
        model = Equation(formula("f(x)"), [joined(terms + weights[len(inputs) :], " + ")])
        scale: Inline = "" if problem.scale == 1 else ["(1/", str(problem.scale.denominator), ") "]
        yield Equations([model, Equation("J(w)", [formula("{scale}Σ (f(x) - y)^2", scale=scale)])], given=True)
    elif isinstance(problem, Quadratic):
        yield Equations([Equation("J(w)", [_expanded(problem)])], given=True)
    slope = "J′" if len(descent.start) == 1 else "∇J"
    rule = formula("w ← w - η {slope}(w)", slope=slope)
    yield Paragraph(say("descent.rule", rule=rule, start=vector(map(Given, descent.start))), given=True)


def gradient(descent: Descent) -> Working:
    problem = _quadratic(descent)
    weights = _indexed("w", problem.size)
    equations = [Equation("J(w)", [_expanded(problem)])] if isinstance(problem, LeastSquares) else []
    for slope, row, constant in zip(_slopes(problem.size), problem.hessian, problem.linear, strict=True):
        equations.append(Equation(slope, [polynomial([*zip(row, weights, strict=True), (constant, "")])]))
    yield Equations(equations)
    at_start = Equation(["J(", Listing([*map(Given, descent.start)]), ")"], [problem.value(descent.start)])
    if problem.minimum is None:
        yield Paragraph(say("descent.no-minimum"))
        yield Equations([at_start])
        return
    yield Paragraph(say("descent.minimum" if problem.curvatures[0] else "descent.many-minima"))
    least = Equation("J(w*)", [problem.value(problem.minimum)])
    yield Equations([Equation("w*", [vector(problem.minimum)]), least, at_start])
    if problem.curvatures[0]:
        for index, weight in enumerate(problem.minimum, 1):
            yield Item("w*", (index,) if problem.size > 1 else (), weight)
    yield Item("J*", (), problem.value(problem.minimum))


def steps(descent: Descent) -> Working:
    size = len(descent.start)
    header = [formula("k"), *_indexed("w", size), *_slopes(size), formula("J(w)")]
    for rate in descent.rates:
        rows: list[list[Inline]] = [
            [Given(count), *step.weights, *step.gradient, step.value] for count, step in enumerate(descent.run(rate))
        ]
        yield Table(header, rows, say("descent.steps", rate=Given(rate)))
        yield from _step_items(descent, rate)
        if isinstance(problem := descent.objective, Quadratic) and problem.minimum is not None:
            yield from _error_factors(problem, rate)
    yield Figure(descent, say("descent.figure"))


def _step_items(descent: Descent, rate: Fraction) -> Working:
    """Each step's weights, slopes and value. They are told apart by the weight's number and the rate, if need be."""
    size, problem = len(descent.start), descent.objective
    at_rate = (f"{float(rate):g}",) if len(descent.rates) > 1 else ()
    which = [(index + 1, *at_rate) if size > 1 else at_rate for index in range(size)]

    def stepped(weight: Item, slope: Item, own: Own) -> Number:
        return own(weight) - rate * own(slope)

    def slope_at(weights: list[Item], index: int, own: Own) -> Number:
        return problem.gradient(tuple(map(own, weights)))[index]

    def value_at(weights: list[Item], own: Own) -> Number:
        return problem.value(tuple(map(own, weights)))

    weights: list[Item] = []
    slopes: list[Item] = []
    for count, step in enumerate(descent.run(rate)):
        weights = [
            Item(f"w_{count}", which[index], weight, partial(stepped, weights[index], slopes[index]) if count else None)
            for index, weight in enumerate(step.weights)
        ]
        slopes = [
            Item(f"∇J_{count}", which[index], slope, partial(slope_at, weights, index))
            for index, slope in enumerate(step.gradient)
        ]
        if count:  # the start is given
            yield from weights
        yield from slopes
        yield Item(f"J_{count}", at_rate, step.value, partial(value_at, weights))


def _error_factors(problem: Quadratic, rate: Fraction) -> Working:
    """A weight that moves on its own has its own factor; coupled weights have one for each eigenvalue."""
    curvatures = problem.hessian.diagonal() if problem.separable else problem.curvatures
    products = [
        formula("1 - {rate} × {c} = {factor}", rate=Given(rate), c=Factor(Given(curvature)), factor=factor)
        for curvature, factor in zip(curvatures, problem.error_factors(rate), strict=True)
    ]
    behaviours = [say(f"behaviour.{behaviour(factor)}") for factor in problem.error_factors(rate)]
    if problem.size == 1:
        yield Paragraph(say("descent.factor", factor=products[0], behaviour=behaviours[0]))
        return
    parts = _indexed("w", problem.size) if problem.separable else _indexed("λ", len(products))
    header: list[Inline] = [say("column.weight" if problem.separable else "column.eigenvalue")]
    rows: list[list[Inline]] = [list(row) for row in zip(parts, products, behaviours, strict=True)]
    caption = say("descent.separable" if problem.separable else "descent.coupled")
    yield Table([*header, say("column.factor"), say("column.behaviour")], rows, caption)


def stability(descent: Descent) -> Working:
    problem = _quadratic(descent)
    limit, best = problem.largest_stable_rate, problem.best_rate
    if limit is None or best is None:
        yield Paragraph(say("descent.no-minimum" if problem.minimum is None else "descent.constant"))
        return
    steepest = Given(problem.curvatures[-1])
    factor = formula("1 - {c} η", c=steepest) if problem.size == 1 else "I - η H"
    yield Equations([Equation(formula("w_(k+1) - w*"), [formula("({factor})(w_k - w*)", factor=factor)])])
    if problem.size > 1:
        yield Paragraph(say("descent.hessian", eigenvalues=Listing([*map(Given, problem.curvatures)])))
    bound = formula("0 < η < 2/{c} = {limit}", c=Factor(steepest, raised=True), limit=limit)
    yield Paragraph(say("descent.stable", bound=bound))
    yield Item("η_max", (), limit)
    yield Item("η*", (), best)
    one_step = len([curvature for curvature in problem.curvatures if curvature]) == 1
    yield Paragraph(say("descent.one-step" if one_step else "descent.best-rate", rate=best))
