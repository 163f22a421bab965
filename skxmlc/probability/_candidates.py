"""What the classifiers that give each row a few candidate labels have in common."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._execution.executor import map_blocks
from .._inputs.checks import canonical_csr, check_number
from .._inputs.features import has_known_features
from .._inputs.masks import as_plain
from .._utils.docs import documented_like
from .._utils.fitting import require_fitted
from .._utils.rows import stack_rows
from .._utils.sparse import configured
from ._classifier import LabelClassifier

# Kernels number the features, and a column of ones after them, in 32 bits.
_MAX_FEATURES = 2**31 - 2


def is_text(X: Any) -> bool:
    """Tell whether X is a string, or a sequence of them."""
    is_sequence = isinstance(X, str | list | tuple) or getattr(X, "ndim", None) == 1
    return is_sequence and isinstance(next(iter(X), None), str)


@documented_like()
class CandidateClassifier(LabelClassifier):
    """A classifier whose probabilities are sparse, and found a block of rows at a time.

    A subclass defines `fit`, which calls `_read_training`, and `_candidates`. If its X
    is not numeric, it overrides `_check_X` and the input tags. These parameters mean
    the same in every subclass.

    Parameters
    ----------
    n_jobs : int, default=None
        Number of threads. None means 1, and -1 means all cores. The result does not
        depend on it.
    verbose : int, default=0
        If positive, show a progress bar.
    {label_names}
    """

    _gives_candidates = True
    __metadata_request__fit: ClassVar = {"unjudged": True}
    n_jobs: int | None
    verbose: int

    def _check_verbose(self) -> None:
        if not isinstance(self.verbose, bool):
            check_number(self.verbose, "verbose", integer=True)

    def _is_ready(self, X: Any) -> bool:
        """Tell whether the slow `validate_data` would have nothing to do or say."""
        return (
            X.shape[0] > 0
            and has_known_features(self, X)
            and X.dtype in (np.float32, np.float64)
            and np.count_nonzero(np.isfinite(X.data)) == len(X.data)
        )

    def _check_X(self, X: Any, reset: bool) -> Any:
        """Return an array, or canonical CSR."""
        if sparse.issparse(X) and X.ndim == 2 and X.shape[1] > 0:
            if X.shape[1] > _MAX_FEATURES:
                raise ValueError(
                    f"X has more than the {_MAX_FEATURES} columns supported."
                )
            X = canonical_csr(X, "X", self.n_jobs)
            if not reset and self._is_ready(X):
                return X
        elif is_text(X):
            raise ValueError(
                f"X is text, but {type(self).__name__} needs numbers. Put a vectoriser "
                "before it: make_pipeline(TfidfVectorizer(sublinear_tf=True), model)."
            )
        X, dtypes = as_plain(X, "X"), [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtypes)

    def predict_candidates(self, X: Any) -> Any:
        """Estimate the probabilities of each row's likeliest labels.

        Parameters
        ----------
        {features}

        Returns
        -------
        proba : sparse matrix of shape (n_samples, n_labels)
            CSR, whatever y was.
        """
        require_fitted(self)
        blocks = map_blocks(self._candidates, X, is_costly=True)
        return blocks[0] if len(blocks) == 1 else configured(stack_rows(blocks))

    def predict_proba(self, X: Any) -> Any:
        """Estimate each label's probability; it is 0 unless the label is a candidate.

        Returns
        -------
        proba : {ndarray, sparse matrix} of shape (n_samples, n_labels)
            CSR if y was sparse or tags. Rows sum to 1 if y was 1-D.
        """
        proba = self.predict_candidates(X)
        return proba if self._sparse_y else proba.toarray()

    def predict(self, X: Any) -> Any:
        """Predict the labels whose probability is above one half, or the best class.

        For k labels per row, wrap the model in a rule such as `TopKClassifier`.

        {likely}
        """
        return self._predict_likely(self.predict_candidates(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags
