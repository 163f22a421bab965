"""Downloads, from a server on loopback. No test knows the address of a real host."""

import bz2
import hashlib
import lzma
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import fetch_rcv1

from skxmlc.datasets import _fetch, fetch_dataset

ARFF = b"@relation r\n@attribute x numeric\n@attribute tea {0,1}\n@data\n"
PUBLISHED = dict(_fetch._REMOTES)
CHECKSUMS = _fetch._CHECKSUMS


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault == "hang up":
            return None
        if fault == "no answer":
            return self.server.finished.wait()
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if fault == "stall":
            return self.server.finished.wait()
        if self.server.cuts.get(name):
            self.server.cuts[name] -= 1
            content = content[:-5]
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Serve two training rows and one test row in place of every data set."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.cuts, server.requests = {}, {}, []
    server.faults, server.finished = [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    for name, remote in PUBLISHED.items():
        contents = [bz2.compress(b"0 1:1\n 1:2\n"), bz2.compress(b"0 1:3\n")]
        if len(remote.files) == 3:
            xml = b'<labels><label name="tea"/></labels>'
            contents = [ARFF + b"{0 1,1 1}\n{0 2}\n", ARFF + b"{0 3,1 1}\n", xml]
        server.files.update(zip(remote.files, contents, strict=True))
        local = remote._replace(folder_url=server.url, n_rows=(2, 1))
        monkeypatch.setitem(_fetch._REMOTES, name, local)

    def offline_rcv1(**options):
        return fetch_rcv1(**options | {"download_if_missing": False})

    monkeypatch.setattr(_fetch, "_CHECKSUMS", {})
    monkeypatch.setattr(_fetch, "fetch_rcv1", offline_rcv1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    yield server
    server.finished.set()
    server.shutdown()
    server.server_close()
    thread.join()


def cached(home):
    return sorted(path.name for path in home.glob("skxmlc/*/*"))


@pytest.mark.parametrize("name", ["Bibtex", "delicious", "EURLex-4K", "mediamill"])
def test_files_are_downloaded_once_and_split(server, tmp_path, name):
    dataset = fetch_dataset(name)
    assert_array_equal(dataset.data.toarray(), [[1], [2], [3]])
    assert_array_equal(dataset.target.toarray(), [[1], [0], [1]])
    assert len(dataset.target_names) == 1
    is_named = name in ("Bibtex", "delicious")
    assert dataset.tags == ([["tea"], [], ["tea"]] if is_named else [{0}, set(), {0}])
    for subset, rows in [("train", [[1], [2]]), ("test", [[3]])]:
        X, Y = fetch_dataset(name, subset=subset, return_X_y=True)
        assert_array_equal(X.toarray(), rows)
        assert Y.shape == X.shape
    files = sorted(PUBLISHED[name.lower()].files)
    assert sorted(server.requests) == cached(tmp_path) == files


def test_files_put_in_place_by_hand_are_used(server, tmp_path):
    folder = tmp_path / "other" / "skxmlc" / "bibtex"
    folder.mkdir(parents=True)
    (folder / "bibtex-test.arff").write_bytes(ARFF + b"{0 9}")
    with pytest.raises(OSError, match=r"lacks .*bibtex\.xml.*download_if_missing"):
        fetch_dataset("bibtex", data_home=tmp_path / "other", download_if_missing=False)
    assert server.requests == []
    assert fetch_dataset("bibtex", data_home=tmp_path / "other").data[2, 0] == 9
    assert server.requests == ["bibtex-train.arff", "bibtex.xml"]


@pytest.mark.filterwarnings("ignore:Retry downloading")
@pytest.mark.parametrize(
    ("content", "n_cuts", "cause"),
    [
        (None, 0, "404"),
        (ARFF + b"{0 3,1 1}\n", 2, "IncompleteRead"),
        (b"<html>Please sign in</html>", 0, "line 1: did not expect '<html>"),
        (ARFF + b"{}\n{}\n", 0, "expected 1 rows, but found 2"),
    ],
    ids=["not found", "connection lost", "web page", "other rows"],
)
def test_failed_download_leaves_nothing(server, tmp_path, content, n_cuts, cause):
    file = "bibtex-test.arff"
    good = server.files.pop(file)
    if content:
        server.files[file], server.cuts[file] = content, n_cuts
    with pytest.raises(OSError, match=f"from {server.url}: .*{cause}"):
        fetch_dataset("bibtex", n_retries=1, delay=0.01)
    assert cached(tmp_path) == []
    server.files[file] = good
    assert fetch_dataset("bibtex").data.shape == (3, 1)


def test_lost_connection_is_retried(server):
    server.cuts["bibtex.xml"] = 2
    with pytest.warns(UserWarning, match="Retry"):
        assert fetch_dataset("bibtex", delay=0.01).data.shape == (3, 1)


@pytest.mark.parametrize("fault", ["hang up", "no answer", "stall", 408, 429, 503])
def test_passing_failure_is_retried(server, monkeypatch, fault):
    if fault in ("no answer", "stall"):
        monkeypatch.setattr(_fetch, "_TIMEOUT_SECONDS", 0.5)
    server.faults.append(fault)
    with pytest.warns(UserWarning, match="Retry") as caught:
        assert fetch_dataset("bibtex", delay=0.01).data.shape == (3, 1)
    assert server.requests[:2] == ["bibtex-train.arff"] * 2
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:Retry downloading")
@pytest.mark.parametrize(("fault", "n_tries"), [(403, 1), (404, 1), ("hang up", 3)])
def test_number_of_tries(server, fault, n_tries):
    server.faults += [fault] * 9
    with pytest.raises(OSError, match="Could not get"):
        fetch_dataset("bibtex", n_retries=2, delay=0.01)
    assert len(server.requests) == n_tries


@pytest.mark.filterwarnings("error::UserWarning")
def test_other_checksum_gets_a_warning_at_every_load(server, tmp_path):
    file = "bibtex-test.arff"
    content = server.files[file]
    _fetch._CHECKSUMS[file] = hashlib.sha256(content).hexdigest()
    server.files[file] = content.replace(b"\n", b"\r\n")
    fetch_dataset("bibtex")

    server.files[file] = content.replace(b"0 3", b"0 4")
    for _ in range(2):
        with pytest.warns(UserWarning, match=f"{file}: the SHA-256 checksum is"):
            assert fetch_dataset("bibtex", data_home=tmp_path / "new").data[2, 0] == 4


def test_damaged_cache_names_the_remedy(tmp_path):
    fetch_dataset("bibtex")
    (tmp_path / "skxmlc" / "bibtex" / "bibtex-train.arff").write_bytes(ARFF + b"{}")
    with pytest.raises(ValueError, match=r"expected 2 rows.* Delete .*bibtex to"):
        fetch_dataset("bibtex")


def test_simultaneous_first_calls_agree(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for dataset in pool.map(fetch_dataset, ["delicious"] * 4):
            assert_array_equal(dataset.data.toarray(), [[1], [2], [3]])
    assert cached(tmp_path) == sorted(PUBLISHED["delicious"].files)


def test_rcv1_comes_from_scikit_learns_cache(tmp_path):
    n_rows = 23_149 + 2
    contents = {
        "samples": sparse.csr_matrix(np.arange(n_rows)[:, np.newaxis] * 1.0),
        "sample_id": np.arange(n_rows),
        "sample_topics": sparse.csr_matrix(np.ones((n_rows, 1), np.uint8)),
        "topics_names": np.array(["C11"], dtype=object),
    }
    (tmp_path / "RCV1").mkdir()
    for name, content in contents.items():
        joblib.dump(content, tmp_path / "RCV1" / f"{name}_py3.pkl")
    dataset = fetch_dataset("RCV1", subset="test")
    assert_array_equal(dataset.data.toarray(), [[23_149], [23_150]])
    assert dataset.target.dtype == np.int64
    assert list(dataset.target_names) == ["C11"]
    assert dataset.tags == [["C11"], ["C11"]]


def test_bad_arguments_are_named(server):
    with pytest.raises(ValueError, match=r"Unknown data set 'yeast'.*'bibtex'"):
        fetch_dataset("yeast")
    with pytest.raises(ValueError, match="Unknown subset 'dev'"):
        fetch_dataset("bibtex", subset="dev")
    assert server.requests == []


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "n_features", "n_labels"), [("bibtex", 1836, 159), ("delicious", 500, 983)]
)
def test_copies_of_mulans_files(server, data_dir, name, n_features, n_labels):
    _fetch._REMOTES[name] = PUBLISHED[name]._replace(folder_url=server.url)
    for file in PUBLISHED[name].files:
        _fetch._CHECKSUMS[file] = CHECKSUMS[file]
        path = next((data_dir / name).glob(f"{file}*"))
        unpack = lzma.decompress if path.suffix == ".xz" else bytes
        server.files[file] = unpack(path.read_bytes())
    X, Y = fetch_dataset(name, return_X_y=True)
    assert (X.shape[1], Y.shape[1]) == (n_features, n_labels)
