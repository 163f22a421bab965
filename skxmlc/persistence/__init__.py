"""How the package's objects are pickled, so that later releases can open them.

There is nothing here to call: use `pickle` or `joblib`. A pickle normally names the
module of each class, which may move. These name only :func:`restore`, and carry the
number of their format, ``FORMAT``.
"""

import inspect
from types import SimpleNamespace
from typing import Any

from scipy import sparse

from . import _migrations
from ._integrity import CHECKS, blaming_the_file

__all__ = ["FORMAT", "restore"]

FORMAT = 3

_FORMAT_KEY = "_skxmlc_format"
_CLASSES: dict[str, Any] = {}


def restore(kind: Any, version: int, fields: dict | None = None) -> Any:
    """Make an object that is being unpickled. Saved files call this.

    Its path and its signature will not change, so an unpickler that allows only listed
    names can list it.

    Parameters
    ----------
    kind : str or type
        The name of one of the package's classes, or a subclass from elsewhere.
    version : int
        The format that the object was saved in.
    fields : dict, default=None
        The contents of an immutable record. Other objects are returned blank and get
        their state afterwards, since it may refer back to them.

    Returns
    -------
    instance : object
        An instance of that class.

    Examples
    --------
    >>> from skxmlc.persistence import restore
    >>> restore("TopKClassifier", 99)
    Traceback (most recent call last):
    ValueError: This object was saved in format 99, by a newer release of skxmlc...
    """
    _check_version(version)
    if kind in _migrations.RETIRED:
        return SimpleNamespace()
    cls = _find_class(kind) if isinstance(kind, str) else kind
    if fields is None:
        return cls.__new__(cls)
    with blaming_the_file(cls):
        fields = {name: _unpack(value) for name, value in fields.items()}
        return cls(**_migrate(cls, fields, version))


class Saveable:
    """Pickles through `restore`, and migrates and checks its state on loading."""

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        if _is_ours(cls):
            _CLASSES[_name(cls)] = cls

    def __reduce__(self) -> tuple:
        cls, state = type(self), self.__getstate__()
        if isinstance(state, dict):
            # Again, since a subclass's __getstate__ need not call this class's.
            state = {**state, _FORMAT_KEY: FORMAT}
        kind = _name(cls) if _is_ours(cls) else cls
        items = iter(self.items()) if isinstance(self, dict) else None
        return restore, (kind, FORMAT), state, None, items

    def __getstate__(self) -> dict[str, Any]:
        state = getattr(super(), "__getstate__", vars(self).copy)()
        return {**(state or {}), _FORMAT_KEY: FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = _check_version(state.pop(_FORMAT_KEY, FORMAT))
        state = _migrate(type(self), state, version)
        getattr(super(), "__setstate__", vars(self).update)(state)
        with blaming_the_file(type(self)):
            for name in filter(CHECKS.__contains__, _lineage(type(self))):
                CHECKS[name](self)


def saveable_record(cls: Any) -> Any:
    """Do for a NamedTuple, which can have no base class, what `Saveable` does."""

    def reduce(record: Any) -> tuple:
        fields = {name: _pack(value) for name, value in record._asdict().items()}
        return restore, (_name(cls), FORMAT, fields)

    cls.__reduce__ = reduce
    _CLASSES[_name(cls)] = cls
    return cls


def claim_functions(namespace: dict[str, Any]) -> None:
    """Make pickles name a public module's functions by that module.

    Functions have no hook for this. Unlike classes, they keep their source and their
    doctests when ``__module__`` changes.
    """
    for name in namespace["__all__"]:
        if inspect.isfunction(namespace[name]):
            namespace[name].__module__ = namespace["__name__"]


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("skxmlc.")


def _name(cls: type) -> str:
    return cls.__name__.lstrip("_")


def _lineage(cls: type) -> list[str]:
    """Return the names of the package's classes that `cls` is, nearest first."""
    return [_name(base) for base in cls.__mro__ if _is_ours(base)]


def _find_class(name: str) -> Any:
    try:
        return _CLASSES[_migrations.RENAMED.get(name, name)]
    except KeyError:
        raise ValueError(
            f"This release of skxmlc has no class {name!r}. The file is from a newer "
            "release, or is damaged. Upgrade skxmlc."
        ) from None


def _check_version(version: object) -> int:
    if not isinstance(version, int) or version < 1:
        raise ValueError(f"The saved object is damaged: its format is {version!r}.")
    if version > FORMAT:
        raise ValueError(
            f"This object was saved in format {version}, by a newer release of skxmlc. "
            f"This release reads formats up to {FORMAT}. Upgrade skxmlc."
        )
    return version


def _migrate(cls: type, state: dict[str, Any], version: int) -> dict[str, Any]:
    for old in range(version, FORMAT):
        for name in reversed(_lineage(cls)):
            state = _migrations.NEW_PARAMETERS.get((old, name), {}) | state
            if step := _migrations.STEPS.get((old, name)):
                step(state)
    return state


def _pack(value: Any) -> object:
    """Take a CSR field apart, because SciPy's own pickles name its private modules."""
    if not sparse.issparse(value):
        return value
    return {"csr": (value.data, value.indices, value.indptr), "shape": value.shape}


def _unpack(value: object) -> object:
    if not (isinstance(value, dict) and value.keys() == {"csr", "shape"}):
        return value
    return sparse.csr_array(value["csr"], shape=value["shape"])
