"""What a wrapper may ask of its base.

Our bases and wrappers implement `ProbabilityModel`, and a wrapper answers by asking
what it wraps. For anyone else's classifier the adapter supplies the answers. Nothing
else looks at a base's class or attributes, so a subclass behaves as its parent does.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._core.ranking import Ranking
from .._core.request import Request
from .._core.training import Training
from .._inputs.axis import Labelled
from .._inputs.target import Target
from .._utils.types import GetX, Labels, Matrix, Samples, Splitter
from ._held_out import HeldOut, Signals, is_leave_one_out

# The public methods by which a subclass may change what `_candidates` gives.
OUTPUTS = "predict_candidates", "predict_proba"
# Wrappers always use these or hand them on, so with routing on nobody needs to ask.
ALWAYS_REQUESTED = dict.fromkeys(
    ["sample_weight", "exclude", "groups", "unjudged"], True
)


def no_signals(pairs: Ranking) -> list[np.ndarray]:
    """Say nothing about the pairs."""
    return []


@dataclass
class Handover:
    """What a wrapper has settled for a fit of its base, and what it gets in return.

    The wrapper calls the public `fit`, which a subclass may override. If that passes
    the same `y` on, it stands for the labels and the metadata of `data`. Given a
    `splitter`, a base that `_offers_held_out` leaves those rows in `held_out`. So does
    one that `_offers_left_out`, given "loo".
    """

    y: Matrix
    data: Training
    splitter: Splitter | None = None
    held_out: HeldOut | None = None

    def is_about(self, y: Labels) -> bool:
        """Tell whether these are the labels that were handed over, unedited."""
        return y is self.y and not (self.y != self.data.target.as_given()).sum()


class ProbabilityModel(Labelled):
    """A base of ours. Only `_candidates` and `_scored_labels` have no default."""

    _handover: Handover | None = None
    # Whether it needs no training. `_fit_ready` is then called in place of `fit`.
    _is_ready_made: ClassVar[bool] = False
    # Whether a single fit keeps all the workers of a cluster busy.
    _spreads_fit: ClassVar[bool] = False

    def _with_own_labels(self, target: Target, get_X: GetX) -> Target:
        """Return y with the labels that it knows before any fit, in its order."""
        return target

    def _fit_ready(self, data: Training, columns: np.ndarray) -> "ProbabilityModel":
        """Return a ready-made model for rows whose labels it scores in `columns`."""
        return self

    @property
    def _offers_held_out(self) -> bool:
        """Whether its fit can give held-out probabilities, which spares the folds."""
        return False

    @property
    def _offers_left_out(self) -> bool:
        """Whether its fit can estimate each row's probabilities without that row."""
        return self._offers_held_out

    @property
    def _is_asked_to_leave_out(self) -> bool:
        """Whether the wrapper that is fitting it wants those estimates."""
        return self._handover is not None and is_leave_one_out(self._handover.splitter)

    @property
    def _gives_candidates(self) -> bool:
        """Whether, once fitted, it gives each row a few labels, in canonical CSR."""
        return False

    def _candidates(self, X: Samples, request: Request | None = None) -> Matrix:
        """Check a block of rows in memory, and return its probabilities.

        With a `request`, whose exclusion leaves these rows short, it may search on.
        """
        raise NotImplementedError

    def _learn_signals(self, data: Training) -> None:
        """Prepare for `_pair_signals`, after a fit on `data` as a stack's member."""

    def _pair_signals(
        self, X: Samples, request: Request | None = None
    ) -> tuple[Matrix, Signals]:
        """Do `_candidates`, and also give what a stack may use beside them."""
        return self._candidates(X, request), no_signals

    @contextmanager
    def _receiving(self, handover: Handover) -> Iterator[None]:
        """Keep a wrapper's handover at hand for the length of a fit."""
        self._handover = handover
        try:
            yield
        finally:
            del self._handover


def overridden(model: ProbabilityModel, names: Collection[str] = OUTPUTS) -> str | None:
    """Name the first of some public methods that a subclass overrides, if any."""
    for cls in type(model).__mro__:
        if "_candidates" in vars(cls):
            break
        if name := next((name for name in names if name in vars(cls)), None):
            return name
    return None
