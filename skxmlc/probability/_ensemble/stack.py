"""A stack of any bases, as a scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Bunch, Tags

from ..._core.training import Training
from ..._inputs.axis import joined_names
from ..._inputs.checks import check_vector
from ..._inputs.tables import as_rows, track_features
from ..._inputs.target import Target
from ..._utils.feedback import warn_caller
from ..._utils.fitting import require_fitted
from ..._utils.memory import open_memory, repeatable
from ..._utils.rows import count_rows, select_rows
from ..._utils.types import CV, GetX, Samples
from .._adapter.adapter import BaseAdapter
from .._adapter.fitter import BaseFitter
from .._adapter.inspection import check_base, input_tags
from .._adapter.labels import with_own_labels
from .._neighbors import MultilabelNeighborsClassifier
from .._tree import LabelTreeClassifier
from .ensemble import DEFAULT_FOLDS, Ensemble
from .second_stage import Average
from .training import BaseTrainer, Trainer


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Say which member an error is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"The member {name!r} cannot be used. {error}") from error


def _is_named_pair(item: Any) -> bool:
    return (
        isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str)
    )


def _joined(target: Target, of_member: Target) -> Target:
    """Give y the further labels, or the names, that it has beside one member."""
    if not target.is_matrix:
        target = target.with_labels(of_member.classes.tolist())
        by_position = of_member.named_by == "position"
        return replace(target, named_by="position") if by_position else target
    if of_member.names is None:
        return target
    if target.names is None:
        return replace(target, names=of_member.names, named_by="base")
    if not target.axis.matches_by_name(of_member.axis):
        return target
    if target.named_by == "base":
        raise ValueError(
            "It has the labels in another order than an earlier member, and y has no "
            "names to go by. Pass y as a data frame, or give label_names."
        )
    return target.in_columns(joined_names(target.names, of_member.names))


class StackedMultilabelClassifier(MetaEstimatorMixin, Ensemble):
    """Several bases, whose candidates are scored again by one model for all labels.

    A row's candidates are the union of its members'. A member with dense probabilities
    proposes the best 100 labels, or more if rows have many. The second stage is fitted
    on held-out rows. For each pair of a row and a candidate, it sees the members'
    scores, how frequent the label is, and how often it occurs with the row's likeliest
    labels. A :class:`~skxmlc.MultilabelNeighborsClassifier` also tells it how similar
    the neighbours and the label's centroid are. Only the order of a member's scores
    matters, not their scale.

    Frank-Wolfe, the calibrator and ``tradeoff_path`` reuse the stack's held-out rows,
    so each member is fitted once per fold and once more in all. Steps before the stack
    in a Pipeline are fitted once, so put a step that learns from y inside a member.

    .. warning::
       Frozen and precomputed members must **not have been trained on** the rows given
       to `fit`.

    Parameters
    ----------
    estimators : list of (str, estimator), default=None
        The members, each with a name. Each is any base that a rule takes, and gets all
        of X, so a Pipeline may vectorise it or select columns. Their parameters can be
        set as ``<name>__<parameter>``. None is the label tree and the neighbours.
    final_estimator : classifier or "mean", default=None
        The second stage, a binary classifier with ``predict_proba``. Up to three copies
        are averaged, each fitted without a part of the held-out rows. None is a
        logistic regression, with a hidden layer if there are enough rows. "mean"
        averages the members' probabilities, and needs no held-out rows.
    cv : float, int, "loo", splitter or iterable of splits, default=3
        Chooses the held-out rows, as in :class:`~skxmlc.FrankWolfeMacroClassifier`.
        A `cv` that you pass is always used, and 3 is no exception. If you pass none,
        the stack takes that of the wrapper which reuses its rows, or else three folds.
        "loo" fits each member once, and needs members that offer it.
    weights : array-like of shape (n_members,), default=None
        The members' weights, for ``final_estimator="mean"``.
    n_jobs : int, default=None
        Number of threads, also for the default members, and of processes for per-label
        fits. None means 1, and -1 means all cores. The model does not depend on it.
    random_state : int, RandomState instance or None, default=None
        Seeds every random choice, also in members whose own ``random_state`` is None.
    verbose : int, default=0
        If positive, show a progress bar.
    {label_names}
    {memory}

    Attributes
    ----------
    estimators_ : list of BaseAdapter
        The members, fitted on all rows.
    named_estimators_ : Bunch
        The same, by name.
    {seen_in_fit}

    Examples
    --------
    >>> from skxmlc import StackedMultilabelClassifier, TopKClassifier
    >>> from skxmlc.datasets import make_long_tail_classification
    >>> X, Y = make_long_tail_classification(300, n_labels=20, random_state=0)
    >>> rule = TopKClassifier(StackedMultilabelClassifier(), k=3, random_state=0)
    >>> rule.fit(X, Y).predict(X[:2]).sum(axis=1)
    array([3, 3])
    """

    def __init__(
        self,
        estimators: list[tuple[str, Any]] | None = None,
        *,
        final_estimator: Any = None,
        cv: CV = DEFAULT_FOLDS,
        weights: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        label_names: Any = None,
        memory: Any = None,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.cv = cv
        self.weights = weights
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names
        self.memory = memory

    def _given_members(self) -> dict[str, Any]:
        """Return the members by name, or none if `estimators` is malformed."""
        given = self.estimators
        is_valid = isinstance(given, list | tuple) and all(map(_is_named_pair, given))
        return dict(given or []) if is_valid else {}

    def _checked_members(self) -> dict[str, Any]:
        if self.estimators is None:
            return {
                "tree": LabelTreeClassifier(n_jobs=self.n_jobs),
                "neighbors": MultilabelNeighborsClassifier(n_jobs=self.n_jobs),
            }
        members, reserved = self._given_members(), self.get_params(deep=False)
        if not members:
            raise ValueError(
                "estimators must list at least one member as a (name, estimator) pair, "
                f"such as [('tree', LabelTreeClassifier())]; got {self.estimators!r}."
            )
        if len(members) < len(self.estimators) or any(
            "__" in name or name in reserved for name in members
        ):
            raise ValueError(
                "The members' names must be distinct, without '__', and not parameters "
                f"of the stack; got {[name for name, _ in self.estimators]}."
            )
        methods = ("predict_proba", "decision_function")[: 1 + self._offers_held_out]
        for name, member in members.items():
            with _blaming(name):
                check_base(member, methods)
        return members

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, with those of each member under its name.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the members and their parameters.

        Returns
        -------
        params : dict
            The parameters, by name.
        """
        params = super().get_params(deep)
        for name, member in self._given_members().items() if deep else ():
            params.setdefault(name, member)
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{k}": v for k, v in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> "StackedMultilabelClassifier":
        """Set parameters. A member's name replaces that member.

        Parameters
        ----------
        **params : dict
            Any of those that `get_params` lists.

        Returns
        -------
        self : object
            The estimator.
        """
        self.estimators = params.pop("estimators", self.estimators)
        members = self._given_members()
        if (members.keys() - self.get_params(deep=False)) & params.keys():
            self.estimators = [(n, params.pop(n, old)) for n, old in members.items()]
        return super().set_params(**params)

    @property
    def _offers_held_out(self) -> bool:
        return not isinstance(self.final_estimator, str)

    def _combination(self) -> Any:
        final, n_members = self.final_estimator, len(self._checked_members())
        if isinstance(final, str) and final == "mean":
            given = np.ones(n_members) if self.weights is None else self.weights
            weights = check_vector(given, "weights", n_members, "member")
            if not weights.any():
                raise ValueError("weights are all zero. Give some member a weight.")
            return Average(weights / weights.sum())
        if final is not None and (
            isinstance(final, type) or not hasattr(final, "predict_proba")
        ):
            raise ValueError(
                "final_estimator must be None, 'mean' or a classifier instance with "
                f"predict_proba; got {final!r}."
            )
        if self.weights is not None:
            raise ValueError(
                "weights are used only with final_estimator='mean'. Any other second "
                "stage learns them, so pass weights=None."
            )
        return final

    def _random_state(self) -> Any:
        return repeatable(self.random_state, open_memory(self.memory))

    def _with_own_labels(self, target: Target, get_X: GetX) -> Target:
        given = target = super()._with_own_labels(target, get_X)
        get_X = cache(get_X)
        for name, member in self._checked_members().items():
            with _blaming(name):
                target = _joined(target, with_own_labels(member, given, get_X))
        return target

    def _prepare(self, data: Training, seed: int) -> tuple[Samples, list[Trainer]]:
        trainers: list[Trainer] = []
        members = self._checked_members()
        for name, member in members.items():
            with _blaming(name):
                fitter = BaseFitter(
                    member,
                    n_jobs=self.n_jobs,
                    random_state=seed,
                    memory=self.memory,
                    is_member=True,
                )
                own = fitter.route(data, is_weighted=True)
                if fitter.is_prefit:
                    self._try_ready_member(name, fitter, own)
            trainers.append(BaseTrainer(fitter, own))
        self._names = list(members)
        return data.X, trainers

    def _try_ready_member(self, name: str, fitter: BaseFitter, data: Training) -> None:
        """Find out before any long fit whether a member suits the rows and labels."""
        base, target = fitter.fit(data), data.target
        base.predict_proba(select_rows(data.X, slice(64)))
        names = None if target.named_by == "base" else base._score_names
        if names is not None and target.names is not None and not target.shares(names):
            warn_caller(
                f"The labels of the member {name!r}, such as {names.tolist()[0]!r}, "
                "share no name with those of y, so they are matched by position."
            )

    def _check_X(self, X: Any, reset: bool) -> Any:
        X = as_rows(X)
        if count_rows(X) == 0:
            raise ValueError("X has 0 samples, but at least one is needed.")
        any_order = not reset and self._reads_scores
        return track_features(self, X, reset=reset, any_order=any_order)

    @property
    def _reads_scores(self) -> bool:
        return any(member._reads_scores for member in self.estimators_)

    @property
    def estimators_(self) -> list[BaseAdapter]:
        """The members, fitted on all rows."""
        require_fitted(self)
        return cast(list[BaseAdapter], list(self._members))

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members, by name."""
        bases = self.estimators_
        return Bunch(**dict(zip(self._names, bases, strict=True)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = [*filter(None, map(input_tags, self._given_members().values()))]
        for name in ("sparse", "allow_nan", "string") if inputs else ():
            setattr(tags.input_tags, name, all(getattr(each, name) for each in inputs))
        return tags
