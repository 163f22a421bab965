"""Parts of docstrings that are written once and shown in many places."""

import inspect
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable)

_SECTIONS = {
    "X": """
    X : array-like, sparse matrix or sequence of length n_samples
        Whatever the base takes.""",
    "y": """
    y : tag collections, 0/1 matrix or array-like of shape (n_samples,)
        The labels, in one of three forms:

        - for each row a list of strings, or a set of any sortable values, in a list
          or in a pandas, polars or Arrow column;
        - a 0/1 matrix of shape (n_samples, n_labels): dense, sparse or a data frame;
        - one class per row.""",
    "true_labels": """
    y : tag collections, 0/1 matrix or array-like of shape (n_samples,)
        The true labels, in any form that ``fit`` takes. Where they have names, they
        are matched to the model's by name. One that it does not know is a miss.""",
    "exclude": """
    exclude : collection, collection per row or 0/1 matrix, default=None
        Labels that must not be chosen: one flat collection for all rows, a collection
        for each row, or a matrix of shape (n_samples, n_labels). Labels are names where
        there are names, and otherwise column numbers. An unknown name is ignored.""",
    "unjudged": """
    unjudged : collection per row or 0/1 matrix, default=None
        Cells of y that nobody looked at, such as a new tag on old rows, in the forms of
        ``exclude``. They count neither as true nor as false, and may be predicted.""",
    "weights": """
    sample_weight : array-like of shape (n_samples,), default=None
        Row weights.""",
    "fitted": """
    Returns
    -------
    self : object
        The fitted estimator.""",
    "features": """
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Features, such as TF-IDF or embeddings.""",
    "scores": """
    X : {array-like, sparse matrix} of shape (n_samples, n_labels)
        Probabilities, logits or scores.""",
    "likely": """
    Returns
    -------
    y_pred : list of lists, ndarray or sparse matrix
        In the form that y had: a list of tags per row, best first; a 0/1 matrix, which
        is CSR if y was sparse; or one class per row.""",
    "source": """
    source : path, open file, or list of them
        Plain text, or text compressed with gzip, bzip2, xz or zip. An open file may
        be in text or binary mode, and is left open. Load training and test files in
        one list, so that their columns agree.""",
    "dialect": """
    delimiter : str, default=None
        The character between a table's cells; " " means white space. None finds it
        from the first lines of each file.

    quoting : bool, default=None
        Whether double quotes enclose a cell, as in CSV, or are ordinary text. None
        means that they do, except in a tab-separated file that is seen to leave a
        quote open, which gets a warning.""",
    "reading": """
    encoding : str, default=None
        Encoding of data files that have no byte order mark. None means UTF-8. It has
        no effect on a file that is open in text mode.

    return_X_y : bool, default=False
        Whether to return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch`, tuple, or list of them
        A list, with a result for each file, if the files came in one. A Bunch has:""",
    "drawing_attributes": """
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.""",
    "leading_parameters": """
    estimator : classifier, default=None
        Any classifier with ``predict_proba``: a binary one (fitted once per label), a
        multi-label one, a Pipeline, a search, a ``FrozenEstimator``, or
        :class:`~skxmlc.PrecomputedProbabilities`. None is
        :class:`~skxmlc.LabelTreeClassifier`.
    k : int, default=1
        The number of labels to predict for each row. Like every parameter that does not
        say otherwise, it is read by `fit`, so a change needs a refit.""",
    "cross_fitting": """
    cv : float, int, "loo", splitter or iterable of splits, default=3
        Chooses the held-out rows, which are predicted by a base that was not trained on
        them. A float is the share of rows to hold out in a single split. Otherwise each
        fold is held out in turn. With a float or an int, the rows are shuffled by
        `random_state`, and ``groups`` are kept together. A row that several splits hold
        out has the weight of one row in all. "loo" is approximate leave-one-out:
        a label tree, the neighbours or a stack of them is fitted once, and estimates
        what it would give each row without that row. It takes no ``groups``.
    refit : bool, default=True
        Whether the base that is kept is trained on all rows. With False, `cv` must give
        a single split, and the base of that split is kept.""",
    "trailing_parameters": """
    base_mode : {"auto", "native", "per_label"}, default="auto"
        Whether `estimator` is fitted once on the whole label matrix ("native"), or once
        for each label. "auto" decides by its type and its scikit-learn tags.
    n_jobs : int, default=None
        Number of processes for per-label fits, and of threads for everything else.
        None means 1, and -1 means all cores. The result does not depend on it.
        Under joblib's Dask backend, fits and predictions go to the workers instead.
    random_state : int, RandomState instance or None, default=None
        Seeds every random choice, also in those parts of `estimator` whose own
        ``random_state`` is None.
    verbose : int, default=0
        If positive, report progress.
    {label_names}
    {memory}""",
    "order": """
    order : {"rule", "proba"}, default="rule"
        "proba" keeps the labels that the rule chose, and puts the likeliest first, in
        `predict`, `decision_function` and so in scorers. Their scores are then k,
        k - 1 and so on, and those of the other labels are at most 0.""",
    "attributes": """
    base_ : BaseAdapter
        The fitted base, with its transformers and its models.
    priors_ : ndarray of shape (n_labels,)
        Each label's frequency in the training rows, as (count + 0.5) / (n_samples + 1).
    {seen_in_fit}""",
    "label_names": """
    label_names : sequence of length n_labels, default=None
        The names of the columns of a matrix y. For tags or classes it fixes the labels
        and their order: it may hold labels that no row has yet, and a training label
        outside it is an error.""",
    "memory": """
    memory : str, path or joblib.Memory, default=None
        A folder in which fits of the wrapped models are kept, so that a search over the
        other parameters repeats none. Fits that leave `random_state` at None then share
        their random choices. Empty the folder after editing a base's own code.""",
    "labels_seen": """
    classes_ : ndarray of shape (n_labels,)
        The tags, or the classes of a 1-D y; sorted, unless `label_names` or a frozen
        or precomputed base gives their order. For a matrix y, ``arange(n_labels)``.
    label_names_ : ndarray of shape (n_labels,)
        The name of each label, if y was tags or a data frame, or `label_names` was
        given.""",
    "seen_in_fit": """
    {labels_seen}
    n_features_in_ : int
        The number of features seen in fit, if X had columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a DataFrame.""",
}
_PLACEHOLDER = re.compile(rf"\{{({'|'.join(_SECTIONS)})\}}")


def fill_in_docs(package: str) -> None:
    """Replace each ``{name}`` by that section, in all docstrings of a package."""
    for name, module in [*sys.modules.items()]:
        if name.partition(".")[0] == package:
            for item in vars(module).values():
                if getattr(item, "__module__", None) == name:
                    _fill_in(item)


def _fill_in(item: object) -> None:
    for member in vars(item).values() if inspect.isclass(item) else ():
        if inspect.isfunction(function := getattr(member, "__func__", member)):
            _fill_in(function)
    if _PLACEHOLDER.search(item.__doc__ or ""):  # Absent under python -OO.
        item.__doc__ = _filled(item.__doc__ or "")


def _filled(text: str) -> str:
    return _PLACEHOLDER.sub(lambda m: _filled(_SECTIONS[m[1]]), inspect.cleandoc(text))


def documented_like(*models: object) -> Callable[[Documented], Documented]:
    """Describe the parameters and the result that a docstring leaves out.

    Each gets the text of the first of `models` that has one. The public methods of a
    class are completed too, and first from one another.
    """

    def complete(item: Documented) -> Documented:
        if sys.flags.optimize > 1:  # python -OO keeps no docstrings.
            return item
        _complete(item, models)
        members = (each for name, each in vars(item).items() if name[0] != "_")
        functions = (getattr(each, "__func__", each) for each in members)
        for method in (methods := [*filter(inspect.isfunction, functions)]):
            _complete(method, (*methods, *models))
        return item

    return complete


def _complete(item: Callable, models: tuple[object, ...]) -> None:
    own, signature = _sections(item), inspect.signature(item)
    sources = ChainMap(own, *map(_sections, models))
    texts = ChainMap(*map(_parameters, sources.maps))
    names = [name for name in signature.parameters if name not in ("self", "cls")]
    # A superclass without a constructor may describe those of its subclasses.
    entries = groupby(names or _parameters(own), texts.__getitem__)
    own["Parameters"] = "\n".join(", ".join(alike) + text for text, alike in entries)
    has_result = inspect.isfunction(item) and signature.return_annotation is not None
    own["Returns"] = sources["Returns"] if has_result else ""
    parts = [own.pop("")]
    for title in filter(own.get, dict.fromkeys(["Parameters", "Returns", *own])):
        parts.append(f"{title}\n{'-' * len(title)}\n{own[title]}")
    item.__doc__ = "\n\n".join(parts)


def _sections(item: object) -> dict[str, str]:
    """Split a docstring by its titles. The description has the empty one."""
    parts = ["", *re.split(r"\n\n(.+)\n-+\n", _filled(item.__doc__ or ""))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _parameters(sections: Mapping[str, str]) -> dict[str, str]:
    """Return the text that follows each parameter's name."""
    entries = re.findall(
        r"(?m)^(\w.*?)( : .*(?:\n+ .*)*)", sections.get("Parameters", "")
    )
    return {name: text for names, text in entries for name in names.split(", ")}
