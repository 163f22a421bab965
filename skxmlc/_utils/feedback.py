"""What the user hears while work goes on: warnings, and the one progress bar."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn in the name of the nearest caller outside the package, however deep."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("skxmlc."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def progress(title: str, total: int, verbose: int) -> Iterator[Callable[[int], object]]:
    """Give a function that reports finished work, to a bar if `verbose` is positive."""
    if verbose <= 0:
        # Even a disabled bar would start a thread that never ends.
        yield lambda done: None
        return
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=total, desc=title, bar_format=layout) as bar:
        yield bar.update
