"""Downloading the standard benchmarks, once."""

import hashlib
import os
import ssl
import time
from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_rcv1, get_data_home
from sklearn.utils import Bunch

from .._inputs.checks import check_number, check_option
from .._utils.feedback import warn_caller
from .._utils.rows import stack_rows
from .._utils.sparse import configured
from ._arff.reader import load_arff
from ._bunch import make_bunch
from ._messages import Place
from ._xc.reader import load_xc

_MULAN = "https://raw.githubusercontent.com/tsoumakas/mulan/master/data/multi-label"
_LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multilabel"
_TIMEOUT_SECONDS = 60.0


class _Remote(NamedTuple):
    """Where a data set is. In `pattern`, "train" or "test" completes a file's name."""

    folder_url: str
    pattern: str
    n_rows: tuple[int, int]

    @property
    def files(self) -> list[str]:
        """The training rows, the test rows, and the XML that Mulan has beside ARFF."""
        files = [self.pattern.format("train"), self.pattern.format("test")]
        stem, is_arff, _ = self.pattern.partition("-{}.arff")
        return [*files, f"{stem}.xml"] if is_arff else files


_REMOTES = {
    "bibtex": _Remote(f"{_MULAN}/bibtex", "bibtex-{}.arff", (4_880, 2_515)),
    "delicious": _Remote(f"{_MULAN}/delicious", "delicious-{}.arff", (12_920, 3_185)),
    "eurlex-4k": _Remote(_LIBSVM, "eurlex_tfidf_{}.svm.bz2", (15_449, 3_865)),
    "mediamill": _Remote(f"{_LIBSVM}/mediamill", "{}-exp1.svm.bz2", (30_993, 12_914)),
}

# SHA-256, with LF line endings. These come from copies that were not compared with the
# host's own files, so a mismatch gets a warning and does not make a data set unusable.
_CHECKSUMS = {
    "bibtex-train.arff": (
        "8dcc9de6e0b2cebaec8c1f4fac78431adeeb73cfd3ab879b530a66d366e59174"
    ),
    "bibtex-test.arff": (
        "9b03329cde64d3f994bdf7fbbac3f3b10fe185c311cb9ae725475f59c7f3f922"
    ),
    "bibtex.xml": "08fe20013c1e75dcf1888c185f5187c95e76495b8518ce289b4d3afce38d1232",
    "delicious-train.arff": (
        "030186cdb542ebdd32052fcdbb1ebe30115b3a22518c1b4b198c45eb827aebe1"
    ),
    "delicious-test.arff": (
        "2dfb01723a819914b0ca83361177ed413ce3f2169851d9f228d4692915d63944"
    ),
    "delicious.xml": "4e0c0f93c7d86a39b9fca4aaefaa00e9428f2c80277732dfbf03ca48e2c14da2",
}


def fetch_dataset(
    name: str,
    *,
    subset: str = "all",
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
    n_retries: int = 3,
    delay: float = 1.0,
) -> Any:
    """Load a standard multi-label benchmark, downloading it the first time.

    Downloads are tested against a local server only, not against the live hosts.

    Parameters
    ----------
    name : {"bibtex", "delicious", "eurlex-4k", "mediamill", "rcv1"}
        The data set, in upper or lower case. "eurlex-4k" is the version with 3,956
        labels that AttentionXML uses, and "rcv1" is RCV1-v2 with its 103 topics:
        neither is the Extreme Classification Repository's set of a similar name.

    subset : {"all", "train", "test"}, default="all"
        Which rows of the published split to return. The columns are the same for
        each, and "all" has the training rows first.

    data_home : path, default=None
        The folder that keeps the downloads. None means
        :func:`sklearn.datasets.get_data_home`.

    download_if_missing : bool, default=True
        If False, raise OSError where a download would be needed.

    return_X_y : bool, default=False
        Whether to return ``(data, target)`` instead of a Bunch.

    n_retries : int, default=3
        How many more times to try a download, at least 1. It is tried again if the
        connection fails or is silent for 60 seconds, or if the server is busy, but
        not after an answer such as "404 Not Found". scikit-learn downloads "rcv1",
        by its own rules.

    delay : float, default=1.0
        Seconds between those tries, above 0.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch` or tuple
        A Bunch has:

        data : sparse CSR matrix of shape (n_samples, n_features)
            The features, as published.
        target : sparse CSR matrix of shape (n_samples, n_labels)
            1 where a row has a label.
        target_names : ndarray of shape (n_labels,)
            The labels' names, or their ids where the files have no names.
        tags : list of list of str, or list of set of int
            The names of each row's labels, or a set of their ids.

    Raises
    ------
    OSError
        If a download fails, or gives a file that is malformed or does not have the
        published number of rows. Nothing of that download is kept.

    Warns
    -----
    UserWarning
        If a file of "bibtex" or "delicious" does not have the expected checksum.

    Examples
    --------
    >>> from skxmlc.datasets import fetch_dataset
    >>> train = fetch_dataset("bibtex", subset="train")  # doctest: +SKIP
    >>> train.data.shape, train.target.shape  # doctest: +SKIP
    ((4880, 1836), (4880, 159))
    """
    name = name.lower() if isinstance(name, str) else name
    check_option(name, "data set", [*_REMOTES, "rcv1"])
    check_option(subset, "subset", ["all", "train", "test"])
    n_retries = check_number(n_retries, "n_retries", 1, integer=True)
    delay = check_number(delay, "delay", 0, strict=True)
    if name == "rcv1":
        whole = fetch_rcv1(
            data_home=data_home,
            subset=subset,
            download_if_missing=download_if_missing,
            n_retries=n_retries,
            delay=delay,
        )
        parts = [whole]
    else:
        folder = Path(get_data_home(data_home), "skxmlc", name)
        get = partial(_download, n_retries, delay) if download_if_missing else None
        train, test = _fetch(_REMOTES[name], folder, get, return_X_y)
        parts = {"all": [train, test], "train": [train], "test": [test]}[subset]

    X = configured(stack_rows([sparse.csr_array(part.data) for part in parts]))
    Y = configured(stack_rows([part.target for part in parts]))
    Y = Y.astype(np.int64, copy=False)
    return (X, Y) if return_X_y else make_bunch(X, Y, parts[0].target_names)


def _fetch(
    remote: _Remote, folder: Path, get: Callable[[str], bytes] | None, return_X_y: bool
) -> list[Bunch]:
    """Read a data set. What `get` downloads enters the cache once it has been read."""
    missing = [file for file in remote.files if not (folder / file).is_file()]
    if not missing:
        try:
            return _read(remote, [folder / file for file in remote.files], return_X_y)
        except ValueError as error:
            remedy = f"Delete {folder} to download it again."
            raise ValueError(f"{error} {remedy}") from error
    if get is None:
        raise OSError(f"{folder} lacks {missing}, and download_if_missing is False.")

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".part-", dir=folder) as scratch:
        paths = [Path(scratch if f in missing else folder, f) for f in remote.files]
        try:
            for file in missing:
                Path(scratch, file).write_bytes(get(f"{remote.folder_url}/{file}"))
            parts = _read(remote, paths, return_X_y)
        except (OSError, HTTPException, ValueError) as error:
            raise OSError(
                f"Could not get {missing} from {remote.folder_url}: {error}\n"
                f"Try again, or put the files in {folder} yourself."
            ) from error
        for file in missing:
            Path(scratch, file).replace(folder / file)
    return parts


def _read(remote: _Remote, paths: list[Path], return_X_y: bool) -> list[Bunch]:
    """Read the files, and check their numbers of rows and their checksums."""
    load = partial(load_arff, labels=paths[2]) if paths[2:] else load_xc
    parts = load(paths[:2], return_X_y=return_X_y)
    if return_X_y:
        parts = [Bunch(data=X, target=Y) for X, Y in parts]
    for path, part, n_rows in zip(paths, parts, remote.n_rows, strict=False):
        if part.target.shape[0] != n_rows:
            cause = f"expected {n_rows:,} rows, but found {part.target.shape[0]:,}."
            raise Place(path).error(cause)
    for path in (path for path in paths if path.name in _CHECKSUMS):
        found = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        if found != (expected := _CHECKSUMS[path.name]):
            Place(path.name).warn(
                f"the SHA-256 checksum is {found}, not {expected}. The file has the "
                "right number of rows, but results may differ from published ones. If "
                "it was edited or damaged, delete it to download it again."
            )
    return parts


def _download(n_retries: int, delay: float, url: str) -> bytes:
    """Return the content at `url`, trying again after a failure that may pass."""
    while True:
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                # Unlike a read in parts, this raises if the content stops early.
                return response.read()
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", None)
            may_pass = not isinstance(reason, ssl.SSLCertVerificationError)
            if isinstance(error, HTTPError):
                error.close()
                may_pass = error.code in (408, 429) or error.code >= 500
            if n_retries == 0 or not may_pass:
                raise
            warn_caller(f"Retry downloading {url} after: {error}")
        n_retries -= 1
        time.sleep(delay)
