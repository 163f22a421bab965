"""Asking, copying and saving the pretrained models that a user gives as parameters."""

import os
import pickle
from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, Protocol, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from ..._inputs.plain import from_tensor
from ..._utils.fitting import FIT_CACHE
from ..._utils.types import MatrixLike


class SentenceModel(Protocol):
    """An object such as a ``SentenceTransformer``."""

    def encode(self, texts: list[str], /) -> MatrixLike:
        """Return a vector for each text."""


Encoder: TypeAlias = SentenceModel | Callable[[list[str]], MatrixLike]


def _ask(encoder: Encoder, texts: list[str]) -> np.ndarray:
    """Return the encoder's vectors, once they are checked."""
    function = getattr(encoder, "encode", encoder)
    if isinstance(encoder, str | type) or not callable(function):
        raise TypeError(
            "encoder must be a function, or an object with the method encode, such as "
            f"SentenceTransformer(name); got {encoder!r}."
        )
    answer = from_tensor(function(list(texts)), "The encoder's output")
    try:
        vectors = check_array(answer, dtype=np.float32, copy=True)
    except (TypeError, ValueError) as error:
        message = f"The encoder must give dense, finite vectors of one width. {error}"
        raise ValueError(message) from error
    if len(vectors) != len(texts):
        raise ValueError(
            f"The encoder gave {len(vectors)} vectors for {len(texts)} texts. It must "
            "give one for each."
        )
    return vectors


def encode(encoder: Encoder | None, texts: list[str], width: int = 0) -> np.ndarray:
    """Return a vector per text, of any `width` given. An empty text gets zeros."""
    if encoder is None:
        return np.empty((len(texts), 0), np.float32)
    # The entry holds the encoder, so that no other object can get its id.
    _, known = FIT_CACHE.get({}).setdefault(id(encoder), (encoder, {}))
    if new := [t for t in dict.fromkeys(texts) if t.strip() and t not in known]:
        known.update(zip(new, _ask(encoder, new), strict=True))
    widths = {width, *map(len, known.values())} - {0}
    if len(widths) > 1:
        raise ValueError(
            f"The width of the encoder's vectors has changed: it has given both "
            f"{min(widths)} and {max(widths)}. Use the same encoder throughout."
        )
    zeros = np.zeros(max(widths, default=1), np.float32)
    return np.array([known.get(text, zeros) for text in texts])


class PretrainedMixin(BaseEstimator):
    """Copies and clones share the encoder and the preprocessor, which never change."""

    # A subclass's constructor need not set these.
    encoder: Encoder | None = None
    preprocessor: Callable[[str], str] | None = None

    def __copy__(self) -> "PretrainedMixin":
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> "PretrainedMixin":
        twin = memo[id(self)] = copy(self)
        memo.update({id(each): each for each in (self.encoder, self.preprocessor)})
        twin.__dict__.update(deepcopy(vars(self), memo))
        return twin

    def __sklearn_clone__(self) -> "PretrainedMixin":
        light = copy(self)
        light.encoder = light.preprocessor = None
        twin = super(PretrainedMixin, light).__sklearn_clone__()
        twin.encoder, twin.preprocessor = self.encoder, self.preprocessor
        return twin

    def __getstate__(self) -> dict[str, Any]:
        for name in "encoder", "preprocessor":
            with open(os.devnull, "wb") as nowhere:
                try:
                    pickle.dump(getattr(self, name), nowhere, pickle.HIGHEST_PROTOCOL)
                except Exception as error:
                    raise pickle.PicklingError(
                        f"The {name} cannot be pickled, so neither can the model: "
                        f"{error}. Use a function defined at the top of a module."
                    ) from error
        return super().__getstate__()
