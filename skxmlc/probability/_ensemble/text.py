"""The ready-made stack for raw text."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from ..._core.request import Request
from ..._core.training import Training
from ..._inputs.label_matrix import label_priors
from ..._inputs.names import as_list
from ..._inputs.target import Target
from ..._utils.docs import with_shared_docs
from ..._utils.rows import count_rows, stack_rows
from ..._utils.sparse import indicator_matrix
from ..._utils.types import CSR, CV, GetX
from .._adapter.fitter import BaseFitter
from .._neighbors import MultilabelNeighborsClassifier
from .._shared.profiles import strongest
from .._tree import LabelTreeClassifier
from .ensemble import DEFAULT_FOLDS, Ensemble, Trainer
from .evidence import Evidence, Member, join_evidence
from .matching import LabelTexts, MatchMember
from .vectorizer import fit_vocabularies, split_words, vectorize

# The members see the words, the pieces and the matches as the columns of one matrix.
_WORDS, _PIECES, _MATCHES = range(3)


@with_shared_docs
class TextEnsembleClassifier(Ensemble):
    """A stack for raw text, in any language that puts spaces between its words.

    X is a sequence of strings. The members are a label tree on the TF-IDF of words, one
    on that of pieces of words, the nearest neighbours, and a search for the labels' own
    texts in the row's. They are joined as in
    :class:`~skxmlc.StackedMultilabelClassifier`. Early words count more than late ones,
    so put a title first. A text without any word gets the most frequent labels.

    Each text of a label is also a training row of the trees, so a label can be
    predicted though no row has it. Such rows are never held out, nor counted in priors.

    Parameters
    ----------
    label_texts : mapping, default=None
        For a label's name, a string or a list of strings, such as its synonyms. A label
        without an entry has its own name as its text. If y is tags or classes, a key
        that y lacks is a further label. If y is a matrix, or `label_names` is given,
        such keys are ignored; the columns of a matrix without names go by number.
    cv : float, int, splitter or iterable of splits, default=3
        Chooses the held-out rows, as in :class:`~skxmlc.StackedMultilabelClassifier`.
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores. The model does not
        depend on it.
    random_state : int, RandomState instance or None, default=None
        Seeds every random choice.
    verbose : int, default=0
        If positive, show a progress bar.
    {label_names}

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The tags or classes; sorted, unless `label_names` gives their order. For a
        matrix y, ``arange(n_labels)``.
    label_names_ : ndarray of shape (n_labels,)
        The name of each label, if y was tags or a data frame, or `label_names` was
        given.

    Examples
    --------
    >>> from skxmlc import TextEnsembleClassifier, TopKClassifier
    >>> texts = ["My bread does not rise", "Which wine for fish?", "Soft eggs"] * 4
    >>> tags = [["bread"], ["wine"], ["eggs"]] * 4
    >>> base = TextEnsembleClassifier(label_texts={"wine": "wine", "tea": "green tea"})
    >>> rule = TopKClassifier(base, k=1, random_state=0).fit(texts, tags)
    >>> rule.predict(["Stale bread", "Brewing green tea"])
    [['bread'], ['tea']]
    """

    def __init__(
        self,
        *,
        label_texts: Mapping[Any, Any] | None = None,
        cv: CV = DEFAULT_FOLDS,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        label_names: Any = None,
    ) -> None:
        self.label_texts = label_texts
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_names = label_names

    def _check_X(self, X: Any, reset: bool) -> list[str]:
        if count_rows(X) == 0:
            raise ValueError("X has 0 samples, but at least one is needed.")
        if len(getattr(X, "shape", "1")) != 1 or isinstance(X, Mapping | set):
            raise TypeError(
                "X must be a sequence with one string per row, but is a table or a "
                "collection without order. Pass the column of texts, or use "
                "StackedMultilabelClassifier."
            )
        texts = as_list(X)
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(
                    f"X must have one string per row, but row {row} is a "
                    f"{type(text).__name__}. Replace a missing text by ''."
                )
        return texts

    def _checked_label_texts(self, target: Target) -> dict[Any, list[str]]:
        given = {} if self.label_texts is None else self.label_texts
        if not hasattr(given, "items"):
            raise TypeError(
                "label_texts must map each label's name to its text, as a dict does; "
                f"got {type(given).__name__}."
            )
        texts = {}
        for name, value in given.items():
            is_several = np.iterable(value) and not isinstance(value, str)
            texts[name] = list(value) if is_several else [value]
            if not all(isinstance(text, str) for text in texts[name]):
                raise TypeError(
                    f"label_texts[{name!r}] must be a string or a list of strings; got "
                    f"{value!r}. Leave out the labels that have no text."
                )
            if isinstance(value, set | frozenset):
                texts[name].sort()
        names = target.names_or_numbers.tolist()
        if texts and texts.keys().isdisjoint(names):
            raise ValueError(
                f"The keys of label_texts, such as {next(iter(texts))!r}, match no "
                f"label of y, such as {names[0]!r}. Spell both alike, and name a "
                "matrix's columns with label_names. If all keys are new labels, list "
                "them there too."
            )
        return texts

    def _with_own_labels(self, target: Target, get_X: GetX) -> Target:
        target = super()._with_own_labels(target, get_X)
        texts = self._checked_label_texts(target)
        return target if target.is_matrix else target.with_labels(list(texts))

    def _texts_of_labels(self, target: Target) -> list[list[str]]:
        given = self._checked_label_texts(target)
        return [
            [text for text in dict.fromkeys(given.get(name, [])) if split_words(text)]
            or [name if isinstance(name, str) else ""]
            for name in target.names_or_numbers.tolist()
        ]

    def _prepare(self, data: Training, seed: int) -> tuple[Any, list[Trainer]]:
        texts, n_rows = self._texts_of_labels(data.target), len(data)
        labels = np.repeat(np.arange(len(texts)), [len(each) for each in texts])
        flat = [text for each in texts for text in each]
        self._vocabularies, views = fit_vocabularies(data.X, flat)
        of_labels, views = [v[n_rows:] for v in views], [v[:n_rows] for v in views]
        starts = np.searchsorted(labels, np.arange(len(texts) + 1))
        self._label_texts = LabelTexts.of(of_labels[_WORDS], of_labels[_PIECES], starts)
        X = self._joined(views)
        priors = label_priors(data.target.Y, data.weight).astype(np.float32)
        self._frequent = strongest(priors[np.newaxis], 100).indices
        self._priors = priors[self._frequent]

        has_words = np.flatnonzero(np.diff(of_labels[_WORDS].indptr))
        Y = indicator_matrix(labels[:, np.newaxis], len(texts), np.int8)[has_words]
        data = replace(data, X=X, target=Target(data.target.Y, "sparse"))

        def fit(base: Any, view: int, rows: np.ndarray | None) -> Member:
            own = data if rows is None else data.take(rows)
            own = replace(own, X=self._views(own.X, [view])[0])
            if base is None:
                return MatchMember.of(
                    self._label_texts, own.X, own.target.Y, own.weight
                )
            if isinstance(base, LabelTreeClassifier):
                own = Training(
                    stack_rows([own.X, of_labels[view][has_words]]),
                    Target(stack_rows([own.target.Y, Y]), "sparse"),
                    np.append(own.weight, np.ones(len(has_words))),
                )
            return BaseFitter(base, random_state=seed, is_member=True).fit(own)

        tree = LabelTreeClassifier(n_jobs=self.n_jobs)
        return X, [
            partial(fit, tree, _WORDS),
            partial(fit, tree, _PIECES),
            partial(fit, MultilabelNeighborsClassifier(n_jobs=self.n_jobs), _WORDS),
            partial(fit, None, _MATCHES),
        ]

    def _joined(self, views: list[Any]) -> Any:
        matches = self._label_texts.match(views[_PIECES], self.n_jobs)
        return sparse.hstack([*views, matches], format="csr")

    def _views(self, X: Any, wanted: Any = range(3)) -> list[Any]:
        widths = [len(each.idf) for each in self._vocabularies]
        bounds = [*pairwise([0, *np.cumsum(widths), X.shape[1]])]
        return [X[:, slice(*bounds[view])] for view in wanted]

    def _evidence(
        self, members: list[Member], X: Any, request: Request | None = None
    ) -> Evidence:
        words, pieces, _ = views = X if isinstance(X, list) else self._views(X)
        asked = zip(members, [words, pieces, words, views], strict=True)
        answers = [
            each._pair_signals(view, request, self.n_jobs) for each, view in asked
        ]
        return join_evidence(answers, self._n_candidates, self.n_jobs)

    def _score_block(self, X: Any, request: Request | None) -> CSR:
        views = vectorize(X, self._vocabularies)
        matches = self._label_texts.match(views[_PIECES], self.n_jobs)
        proba = super()._score_block([*views, matches], request)
        is_blank = sum(np.diff(view.indptr) for view in views) == 0
        if not np.any(is_blank):
            return proba
        parts = self._priors, self._frequent, [0, len(self._priors)]
        frequent = sparse.csr_array(parts, shape=(1, proba.shape[1]))
        rows = np.where(is_blank, len(X), np.arange(len(X)))
        return stack_rows([proba, frequent])[rows]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        return tags
