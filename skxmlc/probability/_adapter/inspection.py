"""Looking inside an unfitted base to learn how it must be fitted."""

import numbers
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.utils import InputTags, check_random_state, get_tags

from ..._inputs.model_output import offers
from ..._utils.pipelines import last_step, searched, unfrozen, unwrap
from ..._utils.types import Estimator
from .._contract import ProbabilityModel

# Each of these fits a binary estimator once per label.
LABEL_WRAPPERS = (OneVsRestClassifier, MultiOutputClassifier, ClassifierChain)
_SVMS = (LinearSVC, NuSVC, SVC)


def fitted_per_label(estimator: Estimator) -> Estimator | None:
    """Open one of the `LABEL_WRAPPERS`, giving its binary classifier."""
    if not isinstance(estimator, LABEL_WRAPPERS):
        return None
    inner = getattr(estimator, "estimator", None)
    # Chains called it base_estimator before scikit-learn 1.7.
    return estimator.base_estimator if inner is None else inner


def without_transformers(estimator: Estimator) -> Estimator | None:
    """Open a Pipeline, unless it resamples rows: samplers take one label at a time."""
    steps = estimator.steps if isinstance(estimator, Pipeline) else []
    resamples = any(hasattr(step, "fit_resample") for _, step in steps)
    return None if resamples else last_step(estimator)


def layers(estimator: Estimator) -> list[Estimator]:
    """List an unfitted estimator and those inside it, from the outside in."""
    wrappers, classifier = unwrap(estimator, last_step, searched, fitted_per_label)
    return [*wrappers, classifier]


def final_classifier(estimator: Estimator) -> Estimator:
    """Return the layer that first looks at y, behind Pipelines and searches."""
    return unwrap(estimator, last_step, searched).classifier


def is_prefit(estimator: Estimator) -> bool:
    """Tell whether the classifier gives probabilities without being trained."""
    classifier = unwrap(estimator, without_transformers).classifier
    if isinstance(classifier, ProbabilityModel):
        return classifier._is_ready_made
    return isinstance(classifier, FrozenEstimator)


def input_tags(estimator: Estimator) -> InputTags | None:
    """Return what an estimator says of its input, unless it is no proper instance."""
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__"):
        return None
    return get_tags(estimator).input_tags


def has_candidates(estimator: Estimator) -> bool:
    """Tell whether the innermost layer of an unfitted base has `predict_candidates`."""
    return hasattr(layers(estimator)[-1], "predict_candidates")


def takes_sparse_labels(estimator: Estimator) -> bool:
    """Tell whether a classifier has opted in to a sparse label matrix."""
    return bool(getattr(final_classifier(estimator), "accepts_sparse_y", False))


def is_builtin(classifier: Estimator) -> bool:
    """Tell whether a classifier is one of scikit-learn's own."""
    is_frozen = isinstance(classifier, FrozenEstimator)
    return type(classifier).__module__.startswith("sklearn.") and not is_frozen


def needs_dense_y(estimator: Estimator) -> bool:
    """Tell whether the classifier at the end is scikit-learn's, bar one-vs-rest.

    Most of those refuse a sparse y, and nearest neighbours silently misread it.
    """
    classifier = unwrap(estimator, unfrozen, last_step, searched).classifier
    return is_builtin(classifier) and not isinstance(classifier, OneVsRestClassifier)


def has_binary_loss(estimator: Estimator) -> bool:
    """Tell a skorch net that has an output, and a loss, for each label."""
    loss = getattr(final_classifier(estimator), "criterion", None)
    name = (loss if isinstance(loss, type) else type(loss)).__name__
    return name.startswith(("BCE", "MultiLabelSoft"))


def is_multilabel_net(estimator: Estimator) -> bool:
    """Tell such a net from skorch's binary classifier, which alone has a threshold."""
    is_binary = hasattr(final_classifier(estimator), "threshold")
    return has_binary_loss(estimator) and not is_binary


def takes_label_matrix(estimator: Estimator) -> bool:
    """Guess whether a classifier is multi-label. Per label is the safe answer."""
    final = final_classifier(estimator)
    if isinstance(final, LABEL_WRAPPERS) or takes_sparse_labels(final):
        return True
    if is_multilabel_net(final):
        return True
    tags = hasattr(final, "__sklearn_tags__") and get_tags(final).classifier_tags
    return bool(tags and tags.multi_label)


def uses_global_generator(estimator: Estimator) -> bool:
    """Tell whether two fits in one process would disturb each other's random draws.

    liblinear and libsvm draw from one generator per process.
    """
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, ProbabilityModel) for part in parts):
        return False  # It takes care of the fits that it starts.
    return any(
        isinstance(part, _SVMS) or (isinstance(part, str) and part == "liblinear")
        for part in parts
    )


def check_base(estimator: Estimator, methods: tuple[str, ...]) -> None:
    """Refuse anything but a classifier instance with one of the given methods."""
    if isinstance(estimator, type):
        raise TypeError(
            f"estimator is a class. Pass an instance: {estimator.__name__}()."
        )
    inner = layers(estimator)[-1]
    if isinstance(inner, StackingClassifier) and inner.final_estimator is None:
        return  # It shows the methods of its default only once it is fitted.
    if not hasattr(estimator, "fit") or not any(offers(estimator, m) for m in methods):
        raise TypeError(
            f"estimator must be a classifier with {' or '.join(methods)}, which "
            f"{estimator!r} lacks. Wrap a margin classifier in "
            "CalibratedMultilabelClassifier, or pass probabilities as X with "
            "estimator=PrecomputedProbabilities()."
        )


def seeded_clone(estimator: Estimator, random_state: Any) -> Estimator:
    """Clone a base, giving `random_state` to those of its parts that have none."""
    estimator = clone(estimator)
    if random_state is None or is_prefit(estimator):
        return estimator
    if not isinstance(random_state, numbers.Integral):
        random_state = check_random_state(random_state).randint(np.iinfo(np.int32).max)
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: int(random_state)})
    return estimator
