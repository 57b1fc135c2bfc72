"""scikit-learn's conventions for dataclasses, with no dependency on scikit-learn."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from passerby_shared.errors import PasserbyError


class BadArgument(PasserbyError, ValueError):
    """An array of the wrong shape or content, or a parameter out of range."""


class NotFitted(PasserbyError, ValueError, AttributeError):
    """An estimator was used before `fit`."""


@dataclass(eq=False)
class Estimator:
    """The fields are the parameters. What `fit` learns has a name that ends in an underscore."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise BadArgument(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        transforms = TransformerTags(["float32"]) if hasattr(self, "transform") else None
        return Tags(None, TargetTags(required=False), transforms)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFitted(f"this {type(self).__name__} is not fitted: call fit() first")

    def _check_counts(self, *names: str) -> None:
        for name in names:
            if not (isinstance(value := getattr(self, name), Integral) and value > 0):
                raise BadArgument(f"{name} must be a whole number above 0, not {value!r}")

    def _check_amounts(self, *names: str) -> None:
        for name in names:
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < np.inf):
                raise BadArgument(f"{name} must be a number above 0, not {value!r}")


def check_matrix(name: str, matrix: ArrayLike, columns: int | None = None) -> NDArray[np.floating]:
    """Finite real numbers in two dimensions, as float32 or float64."""
    try:
        array = np.asarray(matrix)
        if array.dtype.kind == "c":
            raise TypeError
        array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise BadArgument(f"{name} must be a dense array of real numbers") from None
    if array.ndim != 2 or not array.size:
        raise BadArgument(f"{name} must be a 2D array with rows, not of shape {array.shape}")
    if columns is not None and array.shape[1] != columns:
        raise BadArgument(f"{name} has {array.shape[1]} features, but fit() had {columns}")
    if not np.isfinite(array).all():
        raise BadArgument(f"{name} contains NaN or infinity")
    return array


def check_labels(name: str, labels: ArrayLike, count: int) -> np.ndarray:
    """One label for each of `count` rows: numbers or text."""
    array = np.asarray(labels)
    if array.shape != (count,):
        raise BadArgument(f"{name} must hold {count} labels, one a row, not shape {array.shape}")
    return array
