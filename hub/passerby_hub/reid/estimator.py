"""scikit-learn's conventions for dataclasses, with no dependency on scikit-learn."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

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

    def _check_rows(self, name: str, rows: ArrayLike) -> NDArray[np.floating]:
        """Rows with the features that `fit` had."""
        self._check_fitted()
        array, expected = check_matrix(name, rows), vars(self)["n_features_in_"]
        if array.shape[1] != expected:
            raise BadArgument(
                f"{name} has {array.shape[1]} features, but {type(self).__name__} is expecting "
                f"{expected} features as input"
            )
        return array

    def _check_counts(self, *names: str) -> None:
        for name in names:
            if not (isinstance(value := getattr(self, name), Integral) and int(value) > 0):
                raise BadArgument(f"{name} must be a whole number above 0, not {value!r}")

    def _check_amounts(self, *names: str) -> None:
        for name in names:
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < np.inf):
                raise BadArgument(f"{name} must be a number above 0, not {value!r}")


def check_matrix(name: str, matrix: ArrayLike) -> NDArray[np.floating]:
    """Finite real numbers in two dimensions. The messages have the words of scikit-learn's."""
    if sparse.issparse(matrix):
        raise BadArgument(f"{name} is sparse: give a dense array")
    try:
        array = np.asarray(matrix)
        array = array if array.dtype.char in "fFD" else array.astype(np.float64, copy=False)
    except ValueError:
        raise BadArgument(f"{name} must be an array of numbers") from None
    if array.dtype.kind == "c":
        raise BadArgument(f"Complex data not supported in {name}")
    if array.ndim != 2:
        raise BadArgument(f"Reshape your data: {name} must be 2D, not of shape {array.shape}")
    if not array.size:
        what = "feature" if len(array) else "sample"
        raise BadArgument(
            f"{name} has 0 {what}(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    if not np.isfinite(array).all():
        raise BadArgument(f"{name} contains NaN or infinity")
    return array


def check_labels(name: str, labels: ArrayLike, count: int) -> np.ndarray:
    """One label for each of `count` rows: numbers or text."""
    array = np.asarray(labels)
    if array.shape != (count,):
        raise BadArgument(f"{name} must hold {count} labels, one a row, not shape {array.shape}")
    return array
