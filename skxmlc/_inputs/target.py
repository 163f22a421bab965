"""The one encoder of labels: any form of y, as columns that may have names."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from .._execution.out_of_core import is_dask_array
from .._utils.feedback import warn_caller
from .._utils.sparse import entry_rows, move_columns, one_hot
from .._utils.types import CSR, Labels, Names
from .axis import (
    LabelAxis,
    as_list,
    as_names,
    check_names,
    column_names,
    find_names,
    is_missing,
    joined_names,
)
from .checks import MAX_LABELS, check_column_numbers
from .label_matrix import check_label_matrix, gather_labels
from .tags import as_tags_or_matrix, encode_tags

Form = Literal["dense", "sparse", "classes", "tags"]
NamedBy = Literal["y", "label_names", "base", "position"]


@dataclass(frozen=True)
class Target:
    """True labels as a canonical matrix, and what is needed to answer in their form.

    `names` are those of the columns: the tags, the classes of a 1-D y, or what a frame
    or `label_names` calls them. `dtype` is the type of a matrix's values.

    `named_by` says what settled the columns: y itself; `label_names`, which allows no
    others; a base, where y is a matrix without names; or the positions of a base's
    unnamed columns, where y is tags or classes.
    """

    Y: CSR
    form: Form
    names: np.ndarray | None = None
    dtype: np.dtype = np.dtype(np.int64)  # noqa: RUF009
    named_by: NamedBy = "y"

    @classmethod
    def read(
        cls,
        y: Any,
        name: str = "y",
        n_jobs: int | None = None,
        column_is_classes: Callable[[np.ndarray], bool] = lambda _: False,
    ) -> "Target":
        """Validate y in any form. A Target has been validated already."""
        if isinstance(y, Target):
            return y
        declared = y.dtype if is_dask_array(y) else None
        given, is_sparse = gather_labels(y, name)
        y = as_tags_or_matrix(given, name)
        if isinstance(y, list):
            Y, tags = encode_tags(y, name)
            return cls(Y, "tags", tags)
        if not sparse.issparse(y) and (
            y.ndim == 1 or (y.shape[1:] == (1,) and column_is_classes(y))
        ):
            classes, codes = _number_classes(given, y.ravel(), name)
            Y = sparse.csr_array(one_hot(codes, len(classes)))
            return cls(Y, "classes", classes)
        # A frame of text is no table of tags, though NumPy's copy of it looks like one.
        Y = check_label_matrix(given if y.dtype.kind in "OU" else y, name, n_jobs)
        dtype = y.dtype if declared is None else declared
        dtype = dtype if dtype.kind in "biuf" else np.dtype(np.int64)
        names = column_names(given)
        names = names if names is not None and len(names) == Y.shape[1] else None
        return cls(Y, "sparse" if is_sparse else "dense", names, dtype)

    @classmethod
    def for_fit(cls, y: "Labels | Target | None") -> "Target":
        """Validate the y that an estimator learns from."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        if isinstance(y, Target):
            return y
        target = cls.read(y, column_is_classes=_is_column_of_classes)
        if target.multiclass:
            assert_all_finite(target.classes, input_name="y")
            # Repeated, or scikit-learn would warn that there are as many as rows.
            check_classification_targets(target.classes.repeat(3))
        return target

    def named(self, label_names: Names) -> "Target":
        """Name a matrix's columns, or put tags and classes in the order of the names.

        Names that were given earlier, by a wrapper further out, come first.
        """
        if label_names is None or self.named_by == "label_names":
            return self
        names = check_names(label_names, "label_names")
        if self.is_matrix and not self.axis.matches_by_name(LabelAxis(None, names)):
            if len(names) != self.n_labels:
                raise ValueError(
                    f"label_names has {len(names)} names, but y has {self.n_labels} "
                    "columns. Give one name for each column, in order."
                )
            return replace(self, names=names, named_by="label_names")
        target = self.in_columns(names)
        if target.n_labels > len(names):
            row = entry_rows(target.Y)[target.Y.indices == len(names)][0]
            label = target.names_or_numbers.tolist()[len(names)]
            raise ValueError(
                f"Row {row} of y has the label {label!r}, which is not in label_names. "
                "Add it there, or remove it from y."
            )
        return replace(target, named_by="label_names")

    @property
    def multiclass(self) -> bool:
        """Whether y was 1-D, with one class per row."""
        return self.form == "classes"

    @property
    def is_matrix(self) -> bool:
        """Whether y was a 0/1 matrix or frame."""
        return self.form in ("dense", "sparse")

    @property
    def is_numbers(self) -> bool:
        """Whether the tags or classes could be column numbers."""
        return not any(isinstance(name, str) for name in self.classes[:1])

    @property
    def n_labels(self) -> int:
        """The number of labels or classes."""
        return self.Y.shape[1]

    @property
    def axis(self) -> LabelAxis:
        """The labels behind the columns of `Y`."""
        return LabelAxis(self.n_labels, self.names, self.is_matrix)

    @property
    def classes(self) -> np.ndarray:
        """What an estimator keeps as ``classes_``."""
        if self.is_matrix or self.names is None:
            return np.arange(self.n_labels)
        return self.names

    @property
    def names_or_numbers(self) -> np.ndarray:
        """What to call each label."""
        return self.classes if self.names is None else self.names

    def as_given(self) -> Any:
        """Return the labels in the form they came in; tags become a sparse matrix."""
        if self.multiclass:
            return self.classes[self.Y.indices]
        Y = sparse.csr_matrix(self.Y, dtype=np.int64, copy=True)
        return Y.toarray() if self.form == "dense" else Y

    def shares(self, names: np.ndarray) -> bool:
        """Tell whether any of the labels is among `names`."""
        return not set(self.names_or_numbers.tolist()).isdisjoint(names.tolist())

    def warn_if_unknown(self, names: np.ndarray, name: str) -> None:
        """Warn if y holds tags, and none of them is among `names`."""
        if self.form == "tags" and self.n_labels and not self.shares(names):
            warn_caller(
                f"The tags of {name}, such as {self.classes.tolist()[0]!r}, share no "
                f"name with the labels that are scored, such as {names.tolist()[0]!r}. "
                "Every one counts as a miss. Check that both are spelled alike."
            )

    def in_columns(self, names: np.ndarray) -> "Target":
        """Give the labels these columns. True ones not among them get further ones."""
        own = self.names_or_numbers
        is_true = np.bincount(self.Y.indices, minlength=self.n_labels) > 0
        names = joined_names(names, own[is_true])
        Y, columns = self.Y, find_names(own, names)
        if not np.array_equal(columns, np.arange(len(names))):
            Y = move_columns(Y, columns, len(names))
        if self.multiclass and own.dtype.kind in "biuf" and names.dtype == object:
            # scikit-learn's metrics refuse numbers that are held as objects.
            typed = np.array(names.tolist())
            names = typed if typed.dtype.kind in "biuf" else names
        return replace(self, Y=Y, names=names)

    def with_labels(self, further: list[Hashable]) -> "Target":
        """Give tags or classes further labels that no row has, and sort them all."""
        names = {*self.classes.tolist(), *further}
        if len(names) == self.n_labels or self.named_by == "label_names":
            return self
        ordered = sorted(names, key=lambda name: (isinstance(name, str), name))
        return self.in_columns(as_names(ordered))

    def aligned(
        self, scored: LabelAxis, name: str
    ) -> tuple["Target", np.ndarray | None]:
        """Return y with a column for each scored label, and which column that is.

        This is where two axes are aligned. None means that the columns go by position.
        A frame keeps its own order.
        """
        is_by_position = self.is_matrix and not self.axis.matches_by_name(scored)
        if scored.names is None or is_by_position:
            return self, None
        if self.multiclass and not self._classes_are_names(scored, name):
            return self, None
        self.warn_if_unknown(scored.names, name)
        names = scored.names
        if self.is_matrix:
            names = joined_names(self.names_or_numbers, names)
        return self.in_columns(names), find_names(scored.names, names)

    def _classes_are_names(self, scored: LabelAxis, name: str) -> bool:
        """Tell whether 1-D classes name the scored labels, or else number them."""
        classes, names = set(self.classes.tolist()), as_list(scored.names)
        if scored.is_numbered or classes.isdisjoint(names):
            return False
        unknown = classes.difference(names)
        if not (unknown and scored.is_matrix and classes <= set(range(len(names)))):
            return True
        warn_caller(
            f"The classes of {name} are read as column numbers, because no column is "
            f"named {min(unknown)!r}. If they are the columns' names, pass them as "
            f"tags: [{{label}} for label in {name}]."
        )
        return False

    def by_position(self, name: str, n_labels: int | None = None) -> "Target":
        """Return y as a matrix, taking 1-D classes for column numbers."""
        if self.form == "tags":
            raise ValueError(
                f"{name} holds tags, but the columns that they are compared with have "
                "no names. Pass ranked lists of tags, as predict and ranked_labels "
                "give them, or a DataFrame with the tags as its columns. Or convert "
                f"{name} with MultiLabelBinarizer(classes=model.label_names_)."
            )
        if not self.multiclass:
            return self
        columns = check_column_numbers(self.classes, name, n_labels or MAX_LABELS)
        Y = move_columns(self.Y, columns, n_labels or columns.max() + 1)
        return Target(Y, "sparse")


def _is_column_of_classes(y: np.ndarray) -> bool:
    if np.isin(y, [0, 1]).all():
        return False
    warn_caller(
        "A column-vector y was passed when a 1d array was expected. Its values are "
        "taken as classes; pass y.ravel() to say so.",
        DataConversionWarning,
    )
    return True


def _number_classes(
    given: Labels, y: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of a 1-D y, and each row's position among them."""
    if len(y) == 0:
        raise ValueError(f"{name} is empty, but needs at least one row.")
    # As objects, or NumPy would turn a NaN among strings into the class "nan".
    cells = np.asarray(given, dtype=object).ravel()
    if any(map(is_missing, set(cells))):
        row = next(i for i, cell in enumerate(cells) if is_missing(cell))
        raise ValueError(
            f"Input {name} contains NaN or another missing value: row {row} contains "
            f"{cells[row]!r}. Drop those rows."
        )
    try:
        return np.unique(y, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            f"The classes of {name} cannot be sorted ({error}). Give them one type."
        ) from error
