"""Settles an RBF network's options into a configuration, and refuses contradictory ones."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._arrays import FLOAT32, FLOAT64, Array, DType
from .._kernels.arguments import beta_matrix
from .._models.network import Network
from .._models.rbf import RBFNetwork
from .._models.targets import Classes
from . import recipe as recipes
from .config import RBFConfig, SolverConfig
from .data import Dataset

_WIDTHS = ["shared", "unit", "feature"]
_MOST_LIKELIHOOD_WIDTHS = 64  # the search's time grows with their number


@dataclass(frozen=True, kw_only=True)
class RBFOptions:
    """The estimators' parameters of these names. Except in `input_map`, None stands for "auto"."""

    n_centers: int | None = None
    centers: str | Array = "kmeans"
    beta: Array | None = None
    widths: str | None = None
    input_map: str | None = "auto"
    learn_centers: bool | None = None
    learn_widths: bool | None = None
    normalize: bool = False
    solver: str | None = None
    learning_rate_init: float | None = None
    max_iter: int | None = None
    batch_size: int | None = None
    alpha: float | None = None
    dtype: DType | None = None
    tol: float | None = None
    n_iter_no_change: float = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    verbose: bool = False

    def contradiction(self, first: str, second: str, why: str) -> ValueError:
        def show(name: str) -> str:
            value = getattr(self, name, True)
            return f"{name} of shape {np.shape(value)}" if np.ndim(value) else f"{name}={value!r}"

        return ValueError(f"{show(first)} contradicts {show(second)}: {why}")

    @property
    def leaves_a_choice(self) -> bool:
        """Whether the network is the default kind, and its size or its decay is automatic."""
        by_hand = (
            self.n_centers and (self.alpha, self.max_iter, self.learning_rate_init) != (None,) * 3
        )
        return (
            self.solver in (None, "adam")
            and self.input_map in ("auto", "learned")
            and self.center_rule in ("kmeans", "random")
            and self.beta is None
            and not by_hand
        )

    @property
    def asks_for_adam(self) -> bool:
        """By name, or by an option that means something else, or nothing, to other solvers."""
        only_adams = (
            self.solver, self.alpha, self.max_iter, self.learning_rate_init, self.batch_size,
            self.tol, self.widths, self.learn_centers, self.learn_widths,
        )  # fmt: skip
        return self.early_stopping or self.normalize or any(v is not None for v in only_adams)

    @property
    def center_rule(self) -> str | None:
        return self.centers if isinstance(self.centers, str) else None


def given[T](value: T | None, default: T) -> T:
    return default if value is None else value


def settled_dtype(asked: DType | None, solver: str, fitted: Network | None) -> DType:
    """A fitted float64 network stays so, since its weights may need the digits."""
    usual = FLOAT64 if solver != "adam" or (fitted and fitted.dtype == FLOAT64) else FLOAT32
    return usual if asked is None else np.dtype(asked)


def require_same_map(asked: str | None, fitted: Network | None) -> None:
    if fitted is not None and asked not in ("auto", fitted.input_map.name):
        raise ValueError(
            f"input_map={asked!r} contradicts warm_start or partial_fit: "
            f"the fitted model has input_map={fitted.input_map.name!r}"
        )


def configure(
    options: RBFOptions,
    data: Dataset,
    fitted: RBFNetwork | None = None,
    stream: bool = False,
    variant: recipes.Variant = recipes.LARGE,
) -> RBFConfig:
    """For a fit on `data`, or a batch of a `stream`, that goes on from `fitted` if it is given."""
    n, d = data.n_rows, data.columns.n_encoded
    options = replace(options, solver=(name := options.solver or "adam"))
    adam, lstsq = name == "adam", name == "lstsq"
    _check_solver(options, n, fitted)
    if lstsq and data.targets.loss not in ("squared", "softmax"):
        raise ValueError("solver='lstsq' contradicts loss: it minimises the squared error alone")
    require_same_map(options.input_map, fitted)
    by_likelihood = fitted is None and _is_by_likelihood(options, data)
    if by_likelihood and options.widths is None:
        options = replace(options, widths="feature" if d <= _MOST_LIKELIHOOD_WIDTHS else "shared")
    input_map = options.input_map
    if input_map == "auto":
        # A given beta is meant for plainly standardised features, and splines would roughen the
        # surface that the likelihood fits.
        fixed = "auto" if options.beta is None and not by_likelihood else "standard"
        input_map = fitted.input_map.name if fitted else "learned" if adam else "standard"
        input_map = fixed if input_map == "standard" else input_map
    mapped = min(d, recipes.MOST_MAPPED_FEATURES) if input_map == "learned" else d

    if mapped < d and options.beta is None and not stream:
        mapped = min(mapped, max(n, 16))  # n rows span no more dimensions than that

    n_classes = data.targets.n_outputs if isinstance(data.targets, Classes) else 0
    expected_rows = recipes.STREAM_ROWS if stream else n
    recipe = recipes.recipe_for(expected_rows, d, n_classes, options.normalize)
    recipe = recipes.varied(recipe, variant, n_classes)
    if fitted is None:
        beta = _checked_beta(options, mapped)
        count = _unit_count(options, beta, recipe.units, n, d, stream)
    else:
        _check_unit_count(options, fitted.n_units, None if stream else n)
        beta, mapped = beta_matrix(fitted.beta), fitted.n_mapped
        count = fitted.n_units

    batch = min(given(options.batch_size, recipes.batch_size_for(expected_rows)), n)
    epochs = given(options.max_iter, recipes.epochs_for(recipe, n, batch) if adam else 200)
    rate = recipe.rate if adam else 0.1
    if adam and fitted and not stream:
        rate *= recipes.resuming_factor(epochs * math.ceil(n / batch))
    beta_per_unit = options.beta is not None and len(beta_matrix(options.beta)) > 1
    adapts = adam and options.alpha is None
    solver = SolverConfig(
        name=name,
        dtype=settled_dtype(options.dtype, name, fitted),
        learning_rate=given(options.learning_rate_init, rate),
        max_iter=epochs,
        batch_size=batch,
        may_grow_batch=options.batch_size is None,
        tol=given(options.tol, 1e-4 if options.early_stopping else None if adam else 1e-6),
        patience=options.n_iter_no_change,
        validation_fraction=options.validation_fraction if options.early_stopping else None,
        verbose=options.verbose,
        l2=0.0 if adam or lstsq else given(options.alpha, 1e-4),
        decay=given(options.alpha, recipe.decay),
        adaptive_decay=recipe.adaptive_decay if adapts else None,
        label_smoothing=recipe.label_smoothing if adapts else 0.0,
        scheduled=True,
    )
    return RBFConfig(
        solver=solver,
        input_map=input_map,
        mapped_features=mapped,
        warp=recipe.warp,
        weighs_features=not stream,  # a first batch may be unlike the rest
        n_centers=count,
        most_centers=count if beta_per_unit else given(options.n_centers, recipe.units),
        centers=options.centers,
        beta=beta,
        widths=_widths(options if beta is None else replace(options, beta=beta), beta),
        reach=recipe.reach if adam else 0.125,
        may_slow_down=options.learning_rate_init is None,
        learn_centers=given(options.learn_centers, not lstsq),
        learn_widths=given(options.learn_widths, not lstsq),
        normalize=options.normalize,
        ridge=options.alpha,
        by_likelihood=by_likelihood,
        paces=recipes.paces_for(recipe, count),
    )


def _is_by_likelihood(options: RBFOptions, data: Dataset) -> bool:
    if (options.solver, options.center_rule) != ("lstsq", "all") or options.beta is not None:
        return False
    plain_regression = not (options.normalize or isinstance(data.targets, Classes))
    return options.alpha == 0 or (options.alpha is None and plain_regression)


def _check_solver(options: RBFOptions, n: int, fitted: RBFNetwork | None) -> None:
    if options.solver != "adam" and given(options.batch_size, n) < n:
        raise options.contradiction("batch_size", "solver", "only 'adam' takes mini-batches")
    for name, trains_more in (
        ("learn_centers", options.learn_centers),
        ("learn_widths", options.learn_widths),
        ("early_stopping", options.early_stopping),
        ("input_map", options.input_map == "learned" and fitted is None),
    ):
        if trains_more and options.solver == "lstsq":
            raise options.contradiction(name, "solver", "it fits the output layer alone")


def _checked_beta(options: RBFOptions, mapped: int) -> Array | None:
    beta = options.beta
    if beta is None:
        return None
    if beta.ndim > 2 or beta.size == 0 or not np.all((beta > 0) & (beta < np.inf)):
        raise ValueError(
            f"beta is {beta}; it must be 'auto', or a scalar, vector or matrix of positive, "
            "finite numbers"
        )
    if (columns := beta_matrix(beta).shape[1]) not in (1, mapped):
        raise ValueError(f"beta has {columns} columns, but there are {mapped} mapped features")
    return beta_matrix(beta)


def _widths(options: RBFOptions, beta: Array | None) -> str:
    usual = {"adam": "feature", "lstsq": "shared"}.get(str(options.solver), "unit")
    if beta is None:
        return given(options.widths, usual)
    least = 2 if beta.shape[1] > 1 else 1 if len(beta) > 1 else 0
    widths = given(options.widths, _WIDTHS[max(least, _WIDTHS.index(usual))])
    if _WIDTHS.index(widths) < least:
        raise options.contradiction("beta", "widths", f"that needs widths={_WIDTHS[least]!r}")
    return widths


def _unit_count(
    options: RBFOptions, beta: Array | None, usual: int, n: int, d: int, stream: bool
) -> int:
    centers, asked = options.centers, options.n_centers
    by_beta = len(beta) if beta is not None and len(beta) > 1 else None
    if not isinstance(centers, str):
        if centers.shape[1:] != (d,) or len(centers) == 0 or not np.isfinite(centers).all():
            raise ValueError(
                f"centers has shape {centers.shape}; it must be finite and (n_centers, {d}), "
                "with a column for each feature of X"
            )
        count = len(centers)
        if asked not in (None, count):
            raise options.contradiction("n_centers", "centers", "give one of them")
    elif centers == "all":
        count = n
        if asked is not None and asked < n:
            raise options.contradiction("n_centers", "centers", f"there are {n} rows")
    elif centers == "grid":
        count = asked or by_beta or (usual if stream else min(usual, n))
    else:
        count = min(asked or by_beta or usual, n)
    if by_beta not in (None, count):
        other = "centers" if asked is None else "n_centers"
        raise options.contradiction("beta", other, f"there are {count} centres")
    return count


def _check_unit_count(options: RBFOptions, units: int, n: int | None) -> None:
    """A fitted model keeps its units. A count that `n` rows would have cut to them is no change."""
    asked, rule = options.n_centers, options.center_rule
    held_out = options.validation_fraction if options.early_stopping else 0
    fewest, most = (0, units) if n is None else (n - math.ceil(held_out * n), n)
    wants_more = rule != "greedy" and min(asked or 0, fewest) > units
    for name, differs in (
        ("n_centers", rule != "all" and ((asked or units) < units or wants_more)),
        ("centers", rule == "all" and not fewest <= units <= most),
    ):
        if differs:
            raise options.contradiction(name, "warm_start", f"the fitted model has {units} centres")
