"""Settles an RBF estimator's options into a plan, and refuses those that contradict each other."""

import math
from typing import Any

import numpy as np

from .._kernels.arguments import Array, beta_matrix, real_array
from .plan import RBFPlan, Regulation
from .recipe import (
    MOST_MAPPED_FEATURES,
    STREAM_ROWS,
    batch_size_for,
    epochs_for,
    rates_for,
    recipe_for,
)


def _auto(value: Any, default: Any) -> Any:
    return default if isinstance(value, str) and value == "auto" else value


def _contradiction(options: dict[str, Any], first: str, second: str, why: str) -> ValueError:
    def show(name: str) -> str:
        shape = np.shape(options[name])
        return f"{name} of shape {shape}" if shape else f"{name}={options[name]!r}"

    return ValueError(f"{show(first)} contradicts {show(second)}: {why}")


def solver_options(options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a plan that all trained estimators settle alike."""
    adam = options["solver"] == "adam"
    return {
        "solver": options["solver"],
        "dtype": np.dtype(_auto(options["dtype"], "float32" if adam else "float64")),
        "patience": options["n_iter_no_change"],
        "validation_fraction": options["validation_fraction"]
        if options["early_stopping"]
        else None,
        "verbose": bool(options["verbose"]),
    }


def continuing(
    options: dict[str, Any], centers: Array, beta: Array, n: int | None
) -> dict[str, Any]:
    """The options under which training goes on from a fitted model; `n` is None in a stream."""
    units, asked = len(centers), _auto(options["n_centers"], None)
    rule = options["centers"] if isinstance(options["centers"], str) else None
    held_out = options["validation_fraction"] if options["early_stopping"] else 0
    fewest, most = (0, units) if n is None else (n - math.ceil(held_out * n), n)
    wants_more = rule != "greedy" and min(asked or 0, fewest) > units
    for name, differs in (
        ("n_centers", rule != "all" and ((asked or units) < units or wants_more)),
        ("centers", rule == "all" and not fewest <= units <= most),
    ):
        if differs:
            raise _contradiction(
                options, name, "warm_start", f"the fitted model has {units} centres"
            )
    return options | {"centers": centers, "n_centers": "auto", "beta": beta, "fitted": True}


def rbf_plan(
    options: dict[str, Any], n: int, d: int, n_classes: int, stream: bool = False
) -> RBFPlan:
    """Settle `options` for `n` rows of `d` features; `n_classes` is 0 for regression."""
    solver, expected_rows = options["solver"], STREAM_ROWS if stream else n
    adam, lstsq = solver == "adam", solver == "lstsq"
    if not adam and _auto(options["batch_size"], n) < n:
        raise _contradiction(options, "batch_size", "solver", "only 'adam' takes mini-batches")
    if lstsq:
        for name in ("learn_centers", "learn_widths", "early_stopping", "input_map"):
            if options[name] in (True, "learned") and not (
                name == "input_map" and "fitted" in options
            ):
                raise _contradiction(options, name, "solver", "it fits the output layer alone")
    input_map = _auto(options["input_map"], "learned" if adam else "standard")
    mapped = min(d, MOST_MAPPED_FEATURES) if input_map == "learned" else d
    beta, widths = _beta_and_widths(options, mapped)

    recipe = recipe_for(expected_rows, d, n_classes, options["normalize"])
    centers, count = _centers_and_count(options, beta, int(recipe.units), n, d)
    batch = min(_auto(options["batch_size"], batch_size_for(expected_rows)), n)
    return RBFPlan(
        **solver_options(options),
        input_map=input_map,
        learning_rate=_auto(options["learning_rate_init"], recipe.rate if adam else 0.1),
        max_iter=_auto(options["max_iter"], epochs_for(recipe, n, batch) if adam else 200),
        batch_size=batch,
        l2=0.0 if adam or lstsq else _auto(options["alpha"], 1e-4),
        tol=_auto(options["tol"], 1e-4 if options["early_stopping"] else None if adam else 1e-6),
        scheduled=True,
        resumes=True,  # without Adam's averages, a warm fit's first steps would be too long
        regulation=recipe.regulation if adam and options["alpha"] == "auto" else Regulation(),
        n_centers=count,
        centers=centers,
        beta=beta,
        widths=widths,
        mapped_features=mapped,
        warp=recipe.warp,
        weighs_features=not stream,  # a first batch may be unlike the rest
        reach=recipe.reach if adam else 0.125,
        learn_centers=bool(_auto(options["learn_centers"], not lstsq)),
        learn_widths=bool(_auto(options["learn_widths"], not lstsq)),
        normalize=bool(options["normalize"]),
        ridge=_auto(options["alpha"], None),
        interpolates=_interpolates(options),
        rates=rates_for(recipe, _auto(options["alpha"], recipe.decay), count),
    )


def _interpolates(options: dict[str, Any]) -> bool:
    centers = options["centers"] if isinstance(options["centers"], str) else None
    return (options["solver"], centers, options["alpha"]) == ("lstsq", "all", 0)


def _beta_and_widths(options: dict[str, Any], mapped: int) -> tuple[Array | None, str]:
    usual = {"adam": "feature", "lstsq": "shared"}.get(options["solver"], "unit")
    if isinstance(options["beta"], str):
        return None, _auto(options["widths"], "unit" if _interpolates(options) else usual)
    beta = real_array(options["beta"], "beta").astype(np.float64)
    if beta.ndim > 2 or beta.size == 0 or not np.all((beta > 0) & (beta < np.inf)):
        raise ValueError(
            f"beta is {options['beta']!r}; it must be 'auto', or a scalar, vector or matrix of "
            "positive, finite numbers"
        )
    beta = beta_matrix(beta)
    if beta.shape[1] not in (1, mapped):
        raise ValueError(
            f"beta has {beta.shape[1]} columns, but there are {mapped} mapped features"
        )
    kinds = ["shared", "unit", "feature"]
    least = 2 if beta.shape[1] > 1 else 1 if len(beta) > 1 else 0
    widths = _auto(options["widths"], kinds[max(least, kinds.index(usual))])
    if kinds.index(widths) < least:
        raise _contradiction(options, "beta", "widths", f"that needs widths={kinds[least]!r}")
    return beta, widths


def _centers_and_count(
    options: dict[str, Any], beta: Array | None, usual: int, n: int, d: int
) -> tuple[str | Array, int]:
    centers, asked = options["centers"], _auto(options["n_centers"], None)
    given = len(beta) if beta is not None and len(beta) > 1 else None
    if not isinstance(centers, str):
        centers = real_array(centers, "centers").astype(np.float64)
        if centers.shape[1:] != (d,) or len(centers) == 0 or not np.isfinite(centers).all():
            raise ValueError(
                f"centers has shape {centers.shape}; it must be finite and (n_centers, {d}), "
                "with a column for each feature of X"
            )
        count = len(centers)
        if asked not in (None, count):
            raise _contradiction(options, "n_centers", "centers", "give one of them")
    elif centers == "all":
        count = n
        if asked is not None and asked < n:
            raise _contradiction(options, "n_centers", "centers", f"there are {n} rows")
    elif centers == "grid":
        count = asked or given or min(usual, n)
    else:
        count = min(asked or given or usual, n)
    if given not in (None, count):
        other = "centers" if asked is None else "n_centers"
        raise _contradiction(options, "beta", other, f"there are {count} centres")
    return centers, count
