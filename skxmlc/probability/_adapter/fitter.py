"""Fitting any probabilistic classifier on m labels."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from inspect import isfunction
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.utils.validation import has_fit_parameter

from ..._core.training import Training
from ..._inputs.checks import check_option
from ..._inputs.label_matrix import label_counts
from ..._inputs.scored import locate_scored, scored_labels
from ..._inputs.target import Target
from ..._utils.feedback import warn_caller
from ..._utils.memory import contents, open_memory, remember
from ..._utils.pipelines import unwrap
from ..._utils.routing import requested_by, requested_names
from ..._utils.types import Estimator, Memory, Seed, Splitter
from .._contract import ProbabilityModel, overridden
from .._held_out import HeldOut, HiddenLabels, is_leave_one_out
from .adapter import BaseAdapter
from .inspection import (
    LABEL_WRAPPERS,
    final_classifier,
    fitted_per_label,
    is_prefit,
    seeded_clone,
    takes_label_matrix,
)
from .labels import with_own_labels
from .metadata import fit_classifier, passes_on, resample, takes_argument, takes_weights
from .steps import split_at_refusal, split_base, transformed_inputs
from .strategies import Fitted, fit_at_once, fit_per_label

Result = TypeVar("Result")
Outcome = tuple[BaseAdapter, HeldOut | None]


class BaseFitter:
    """Fits clones of one base, on whichever rows it is given."""

    def __init__(
        self,
        estimator: Estimator,
        base_mode: str = "auto",
        *,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        memory: Memory = None,
        is_member: bool = False,
    ) -> None:
        self.memory = open_memory(memory)
        self.mode = check_option(
            base_mode, "base_mode", ["auto", "native", "per_label"]
        )
        self.estimator = seeded_clone(estimator, random_state)
        self.head, self.classifier = split_base(self.estimator)
        self.is_prefit = is_prefit(self.estimator)
        self.is_member = is_member  # Of a stack, which will ask for signals.
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose
        # A number, so that a fit's draws do not depend on the fits before it.
        self._seed = random_state
        if isinstance(random_state, np.random.RandomState):
            self._seed = random_state.randint(2**31 - 1)
        self.failed: frozenset[Any] = frozenset()
        self._last_fit: tuple[Any, ...] = None, None, False, None, None

    def with_own_labels(self, data: Training) -> Target:
        """Return y with the labels that the base knows. Transformers stay fitted."""
        base = self.classifier
        return with_own_labels(
            base, data.target, lambda: self.transform(data)[1].X, self.mode == "native"
        )

    def route(self, data: Training, is_weighted: bool) -> Training:
        """Give the transformers and the classifier their arguments of `fit`."""
        weight = data.weight if is_weighted else None
        given = data.params | {"sample_weight": weight, "groups": data.groups}
        classifier, taken = self._resolve(data)[1], set()
        if self.head is not None:
            taken = requested_names(self.head, "fit_transform", given)
        offered = {} if self.is_prefit else data.params
        asked = requested_names(classifier, "fit", offered)
        params = requested_by(classifier, "fit", offered)
        if not np.array_equal(params.pop("sample_weight", data.weight), data.weight):
            raise TypeError(
                "The base requests sample_weight under another name, but it always "
                "gets the weights of the estimator around it. Pass them as such."
            )
        for name in data.params.keys() - taken - asked:
            if self.is_prefit or not has_fit_parameter(classifier, name):
                raise TypeError(
                    f"fit got an unexpected argument {name!r}. It takes sample_weight, "
                    f"groups, what {type(classifier).__name__}.fit names, and what the "
                    "base requests by metadata routing."
                )
            params[name] = data.params[name]
        for_steps = {name: given[name] for name in taken}
        return replace(data, params=params, transformer_params=for_steps)

    def has_own(self, name: str) -> bool:
        """Tell whether a `fit` that is not ours has an argument named as ours is."""
        if self.is_prefit:
            return False
        inner = unwrap(self.classifier, fitted_per_label).classifier
        is_named = has_fit_parameter(inner, name)
        if passes_on(inner, name):
            is_overridden = inner is self.classifier and overridden(inner, ["fit"])
            return name == "exclude" and is_named and bool(is_overridden)
        return is_named or bool(requested_names(self.classifier, "fit", {name: True}))

    def _resolve(self, data: Training) -> tuple[str, Estimator]:
        """Choose the mode, and the classifier to fit in it."""
        classifier, kind = self.classifier, type(self.classifier)
        if self.is_prefit:
            return "prefit", classifier
        inner = fitted_per_label(classifier) if kind in LABEL_WRAPPERS else classifier
        if data.target.multiclass:
            return "multiclass", classifier if kind is OneVsRestClassifier else inner
        # Per label gives these wrappers' models, with weights, safe from rare labels.
        independent = kind in (OneVsRestClassifier, MultiOutputClassifier)
        # Metadata reaches a bare base of ours by a handover, and others as an argument.
        takes = passes_on if issubclass(kind, ProbabilityModel) else takes_argument
        if data.unjudged and not takes(classifier, "unjudged"):
            if self.mode == "native":
                raise ValueError(
                    f"{kind.__name__} can skip unjudged cells only if it is fitted for "
                    "each label. Use base_mode='per_label' or 'auto'."
                )
            independent = True
        if self.mode == "per_label" or (self.mode == "auto" and independent):
            return "per_label", inner
        if self.mode != "auto":
            return self.mode, classifier
        return "native" if takes_label_matrix(classifier) else "per_label", classifier

    def offers_held_out(self, data: Training, splitter: Splitter) -> bool:
        """Tell whether `fit_held_out` can spare the folds."""
        mode, model = self._resolve(data)
        is_ours = isinstance(model, ProbabilityModel) and mode != "per_label"
        if not is_ours or overridden(model):
            return False
        is_loo = is_leave_one_out(splitter)
        offers = model._offers_left_out if is_loo else model._offers_held_out
        return offers and not self._must_resample(model, data)

    def can_spread(self, data: Training) -> bool:
        """Tell whether a single fit keeps all the workers of a cluster busy."""
        mode, classifier = self._resolve(data)
        final = final_classifier(classifier)
        is_ours = isinstance(final, ProbabilityModel)
        return mode == "per_label" or (is_ours and final._spreads_fit)

    def _must_resample(self, classifier: Estimator, data: Training) -> bool:
        return bool((data.weight != 1).any()) and not takes_weights(classifier)

    def transform(
        self, data: Training, hide_y: bool = False
    ) -> tuple[list[Estimator], Training]:
        """Fit the transformers, unless only the weights differ from last time."""
        if self.head is None:
            return [], data
        X, Y, was_hidden, head, output = self._last_fit
        if (hide_y and not was_hidden) or data.X is not X or data.target.Y is not Y:
            head, params = clone(self.head), data.transformer_params
            y = HiddenLabels() if hide_y else data.target.as_given()
            output = head.fit_transform(data.X, y, **params)
            self._last_fit = data.X, data.target.Y, hide_y, head, output
        params = transformed_inputs(self.estimator, head, data.params)
        return unwrap(head).transformers, replace(data, X=output, params=params)

    def cached(
        self, work: Callable[..., Result], data: Training, *arguments: object
    ) -> Result:
        """Return ``work(self, data, *arguments)``, from the memory if it is there."""
        if self.memory is None or self.is_prefit:
            return work(self, data, *arguments)
        fitter = copy(self)
        fitter.memory = None
        parameters = self.estimator.get_params().values()
        code = [contents(each) for each in parameters if isfunction(each)]
        target = replace(data.target, Y=contents(data.target.Y))
        rows = replace(
            data, X=contents(data.X), target=target, excluded=None, unjudged=None
        )
        excluded = data.excluded if passes_on(self.classifier, "exclude") else None
        masks = excluded, data.unjudged
        barred = [mask and (mask.banned, contents(mask.listed)) for mask in masks]
        base = self.estimator, code, self.mode, self._seed, self.is_member
        key = work.__qualname__, base, rows, barred, arguments
        return remember(self.memory, key, lambda: work(fitter, data, *arguments))

    def fit(self, data: Training) -> BaseAdapter:
        """Fit the transformers once, then the classifier as its kind demands."""
        return self.fit_held_out(data, None)[0]

    def fit_held_out(self, data: Training, splitter: Splitter | None) -> Outcome:
        """Do `fit`, and return the held-out rows of a base that `offers_held_out`."""
        base, held_out = self.cached(BaseFitter._fit, data, splitter)
        self.note_failures(base.failed, data.target)
        return base, held_out

    def _fit(self, data: Training, splitter: Splitter | None) -> Outcome:
        if self.is_prefit:
            return self._adapt_prefit(data), None
        mode, classifier = self._resolve(data)
        try:
            transformers, data = self.transform(data, is_leave_one_out(splitter))
        except (TypeError, ValueError) as error:
            if mode != "per_label" or self.head is None:
                raise
            if data.params or data.transformer_params:
                raise ValueError(
                    f"A step of the base failed: {error}\nIf it takes one label at a "
                    "time, no part of the base can request metadata."
                ) from error
            # A step such as SelectKBest takes one label at a time.
            other = copy(self)
            other.head, other.classifier = split_at_refusal(self.head, classifier, data)
            other.mode, other.estimator = mode, other.classifier
            return other._fit(data, splitter)
        if data.target.named_by == "base":  # They are no names of the user's for y.
            data = replace(data, target=replace(data.target, names=None))
        priors = data.priors()
        if mode == "multiclass":
            priors = priors / priors.sum()
        if self._must_resample(classifier, data):
            data = resample(data, self._seed)
        if mode == "per_label":
            n_jobs = self.n_jobs
            if n_jobs is None and classifier is not self.classifier:
                n_jobs = getattr(self.classifier, "n_jobs", None)
            fitted = fit_per_label(classifier, data, n_jobs, self.verbose)
        else:
            fitted = fit_at_once(classifier, data, splitter)

        constants = (label_counts(data.target.Y, data.weight) > 0) * 1.0
        constants[fitted.failed] = priors[fitted.failed]
        base = BaseAdapter(mode, transformers, fitted, constants)
        if self.is_member:
            base._learn_signals(data)
        return base, fitted.held_out

    def _adapt_prefit(self, data: Training) -> BaseAdapter:
        transformers, data = self.transform(data)
        classifier, target = self.classifier, data.target
        known = scored_labels(classifier, lambda: data.X)
        columns = locate_scored(known, target)
        if isinstance(classifier, ProbabilityModel):
            classifier = classifier._fit_ready(data, columns)
            if overridden(classifier) and overridden(classifier, ["fit"]):
                own = replace(target, Y=target.Y[:, columns], form="dense")
                classifier = fit_classifier(clone(classifier), data, own.as_given())
        # A label that only y has gets probability 0.
        fitted, constants = Fitted([classifier], columns), np.zeros(target.n_labels)
        base = BaseAdapter("prefit", transformers, fitted, constants)
        base._score_names = target.names if known.names is None else known.names
        return base

    def note_failures(self, columns: np.ndarray, target: Target) -> None:
        """Remember the labels that a fit gave up, as the user calls them."""
        is_named = target.named_by != "base"
        labels = target.names_or_numbers[columns] if is_named else columns
        self.failed = self.failed.union(labels.tolist())

    def warn_of_failures(self) -> None:
        """Warn once about the labels that any of the fits so far gave up."""
        if self.failed:
            labels = sorted(self.failed, key=lambda each: (type(each).__name__, each))
            shown = ", ".join(map(str, labels[:10])) + ", ..." * (len(labels) > 10)
            warn_caller(
                f"The estimator could not be fitted on {len(labels)} rare label(s), "
                f"which get their prior probability there: {shown}."
            )
