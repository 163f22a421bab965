"""Warnings that point at the user's own line."""

import inspect
import warnings


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn in the name of the nearest caller outside the package, however deep."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("skxmlc."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
