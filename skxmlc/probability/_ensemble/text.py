"""The ready-made stack for raw text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from ..._core.exclusion import without_excluded
from ..._core.request import Request
from ..._core.training import Training
from ..._inputs.axis import as_list
from ..._inputs.target import Target
from ..._utils.docs import documented_like
from ..._utils.rows import PerRow, count_rows, stack_rows
from ..._utils.sparse import one_hot
from ..._utils.types import CSR, CV, Estimator, GetX, Matrix, Names, Seed
from ..._utils.words import split_words
from .._adapter.fitter import BaseFitter
from .._classifier import CandidateClassifier
from .._neighbors import MultilabelNeighborsClassifier
from .._shared.profiles import strongest
from .._tree import LabelTreeClassifier
from .encoder import Encoder, PretrainedMixin, encode
from .ensemble import DEFAULT_FOLDS, Ensemble
from .evidence import Evidence, Member, join_evidence
from .matching import LabelTexts, MatchMember
from .training import BaseTrainer, Trainer
from .vectorizer import fit_vocabularies, vectorize


@dataclass(frozen=True)
class _Views(PerRow):
    """Texts in each form that a member takes."""

    words: CSR
    pieces: CSR
    opening: CSR
    matches: CSR
    vectors: np.ndarray


@documented_like(CandidateClassifier)
class TextEnsembleClassifier(PretrainedMixin, Ensemble):
    """A stack for raw text, in any language.

    X is a sequence of strings. The members are a label tree on the TF-IDF of words, one
    on that of pieces of words, the nearest neighbours, and a search for the labels' own
    texts in the row's. They are joined as in
    :class:`~skxmlc.StackedMultilabelClassifier`. Early words count more than late ones,
    so put a title first. A text that tells it nothing gets the most frequent labels.
    In a script without spaces, such as Chinese, Japanese or Thai, every character and
    every two in a row count as a word.

    Each text of a label is also a training row of the trees, so a label can be
    predicted though no row has it. Such rows are never held out, nor counted in priors.

    Parameters
    ----------
    label_texts : mapping, default=None
        For a label's name, a string or a list of strings, such as its synonyms. A label
        without an entry has its own name as its text. If y is tags or classes, a key
        that y lacks is a further label. If y is a matrix, or `label_names` is given,
        such keys are ignored; the columns of a matrix without names go by number.
    encoder : object or callable, default=None
        A pretrained model with ``encode(list_of_str)``, or such a function, that gives
        one vector per text. It adds two members: the nearest neighbours among these
        vectors, and the cosine to each label's texts. It is never fitted or copied,
        and `fit` gives it each distinct text once. It is saved with the model.
    preprocessor : callable, default=None
        A function from string to string, such as a lemmatiser. It is applied to the
        rows and to the labels' texts, but not to what the encoder gets.
    cv : float, int, "loo", splitter or iterable of splits, default=3
        Chooses the held-out rows, as in :class:`~skxmlc.StackedMultilabelClassifier`.
    random_state : int, RandomState instance or None, default=None
        Seeds every random choice.

    Attributes
    ----------
    {labels_seen}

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
        encoder: Encoder | None = None,
        preprocessor: Callable[[str], str] | None = None,
        cv: CV = DEFAULT_FOLDS,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        label_names: Names = None,
    ) -> None:
        self.label_texts = label_texts
        self.encoder = encoder
        self.preprocessor = preprocessor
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

    def _preprocessed(self, texts: list[str]) -> list[str]:
        if (function := self._preprocessor) is None:
            return texts
        if not callable(function):
            raise TypeError(f"preprocessor must be a function; got {function!r}.")
        results = [function(text) for text in texts]
        for text, result in zip(texts, results, strict=True):
            if not isinstance(result, str):
                raise TypeError(
                    f"preprocessor must return a string, but gave a "
                    f"{type(result).__name__} for {text[:40]!r}."
                )
        return results

    def _views(self, matrices: list[CSR], vectors: np.ndarray) -> _Views:
        words, pieces, opening, all_pieces = matrices
        matches = self._label_texts.match(all_pieces, self.n_jobs)
        return _Views(words, pieces, opening, matches, vectors)

    def _prepare(self, data: Training, seed: int) -> tuple[_Views, list[Trainer]]:
        self._encoder, self._preprocessor = self.encoder, self.preprocessor
        texts, n_rows = self._texts_of_labels(data.target), len(data)
        labels = np.repeat(np.arange(len(texts)), [len(each) for each in texts])
        flat = [text for each in texts for text in each]
        self._vocabularies, matrices = fit_vocabularies(
            self._preprocessed(data.X), self._preprocessed(flat)
        )
        words, pieces = (matrix[n_rows:] for matrix in matrices[:2])
        matrices = [matrix[:n_rows] for matrix in matrices]
        vectors = encode(self._encoder, data.X + flat)
        self._width = vectors.shape[1]
        starts = np.searchsorted(labels, np.arange(len(texts) + 1))
        self._label_texts = LabelTexts.of(words, pieces, starts)
        X = self._views(matrices, vectors[:n_rows])
        priors = data.priors().astype(np.float32)
        self._frequent = strongest(priors[np.newaxis], 100).indices
        self._priors = priors[self._frequent]

        has_words = np.flatnonzero(np.diff(words.indptr))
        Y = one_hot(labels, len(texts))
        data = replace(data, target=Target(data.target.Y, "sparse"))

        def trainer(
            base: Estimator, view: Matrix, of_labels: CSR | None = None
        ) -> Trainer:
            extra = None
            if of_labels is not None:
                own, ones = Target(Y[has_words], "sparse"), np.ones(len(has_words))
                extra = Training(of_labels[has_words], own, ones)
            fitter = BaseFitter(base, random_state=seed, is_member=True)
            return BaseTrainer(fitter, replace(data, X=view), extra)

        def count_matches(rows: np.ndarray | None) -> Member:
            own = replace(data, X=X.matches)
            own = own if rows is None else own.take(rows)
            judged = without_excluded(own.X, own.unjudged)
            return MatchMember.of(self._label_texts, judged, own.target.Y, own.weight)

        tree = LabelTreeClassifier(n_jobs=self.n_jobs)
        neighbors = MultilabelNeighborsClassifier(n_jobs=self.n_jobs)
        trainers: list[Trainer] = [
            trainer(tree, X.words, words),
            trainer(tree, X.pieces, pieces),
            trainer(neighbors, X.words),
            count_matches,
        ]
        if self._encoder is not None:
            # Among the labels' texts, the neighbours are the labels of nearest meaning.
            named = Training(vectors[n_rows:], Target(Y, "sparse"), np.ones(len(flat)))
            nearest = BaseFitter(neighbors, is_member=True).fit(named)
            trainers += [trainer(neighbors, X.vectors), lambda _: nearest]
        return X, trainers

    def _evidence(
        self, members: list[Member], X: Any, request: Request | None = None
    ) -> Evidence:
        # The second stage of release 0.2.0 knows no opening.
        opening = None if self._vocabularies[0].is_legacy else X.opening
        views = [X.words, X.pieces, X.words, (X.words, X.pieces, opening, X.matches)]
        if self._encoder is not None:
            views += [X.vectors, X.vectors]
        answers = [
            member._pair_signals(view, request, self.n_jobs)
            for member, view in zip(members, views, strict=True)
        ]
        return join_evidence(answers, self._n_candidates, self.n_jobs)

    def _score_block(self, X: Any, request: Request | None) -> CSR:
        matrices = vectorize(self._preprocessed(X), self._vocabularies)
        vectors = encode(self._encoder, X, self._width)
        proba = super()._score_block(self._views(matrices, vectors), request)
        n_terms = sum(np.diff(matrix.indptr) for matrix in matrices)
        is_blank = (n_terms == 0) & ~vectors.any(axis=1)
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
