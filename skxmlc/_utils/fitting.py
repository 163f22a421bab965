"""The fitted state of an estimator."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

Fit = TypeVar("Fit", bound=Callable)

# Whatever is put in this dict lasts until the outermost `fit` of this thread ends.
FIT_CACHE: ContextVar[dict] = ContextVar("fit_cache")


def atomic_fit(fit: Fit) -> Fit:
    """Make `fit` start from a clean estimator, and undo itself if it fails."""

    @wraps(fit)
    def wrapper(self: object, *args: object, **kwargs: object) -> object:
        before = dict(vars(self))
        for name in before:
            if name.endswith("_") and not name.endswith("__"):
                delattr(self, name)
        token = FIT_CACHE.set(FIT_CACHE.get({}))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise
        finally:
            FIT_CACHE.reset(token)

    return cast(Fit, wrapper)


def require_fitted(estimator: BaseEstimator) -> None:
    """Do what ``check_is_fitted`` does, without building tags for a fitted model."""
    if not estimator.__sklearn_is_fitted__():
        check_is_fitted(estimator)
