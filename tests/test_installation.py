"""The cache of the compiled kernels, as new processes see it."""

import ast
import configparser
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import skxmlc

PACKAGE = Path(skxmlc.__file__).parent

# A kernel that compiles quickly, and takes a constant from another file.
PROBE = """
from .jit import kernel
from .simd import WIDTH

@kernel
def widen(x):
    return x * WIDTH
"""
CALL_PROBE = """
from _kernels.probe import widen
print(*[widen(x) for x in {}], "compiled", len(widen.stats.cache_misses))
"""


def run(program, folder, **variables):
    env = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    env |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-B", "-W", "error", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


class Installation:
    """A copy of the kernels alone, which imports much faster than the package."""

    def __init__(self, root):
        self.root, self.home, self.kernels = root, root / "home", root / "_kernels"
        skip = shutil.ignore_patterns("__pycache__")
        shutil.copytree(PACKAGE / "_kernels", self.kernels, ignore=skip)
        (self.kernels / "probe.py").write_text(PROBE)

    def call(self, *arguments, before="", **variables):
        home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], self.home)
        return run(before + CALL_PROBE.format(arguments), self.root, **home | variables)

    def files(self):
        return sorted(self.root.rglob("*.nbc"))


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


# Permissions do not stop root, so the process refuses its own writes.
READ_ONLY = """
import os, sys
def refuse(event, args):
    if event == "os.mkdir" or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
        raise PermissionError(args[0])
sys.addaudithook(refuse)
"""


def test_second_run_of_the_package_compiles_nothing():
    program = """
import skxmlc
from numba.core import event

with event.install_recorder("numba:compile") as compilations:
    indices, _ = skxmlc.top_k([[0.1, 0.7, 0.2]], 2)
print(indices.tolist(), len(compilations.buffer))
"""
    assert run(program, PACKAGE.parent).startswith("[[1, 2]]")
    assert run(program, PACKAGE.parent) == "[[1, 2]] 0"


def test_upgrade_of_a_helper_alone_recompiles(installed):
    assert installed.call(1) == "16 compiled 1"
    helper = installed.kernels / "simd.py"
    before = helper.stat()
    helper.write_text(helper.read_text().replace("WIDTH = 16", "WIDTH = 32"))
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert installed.call(1) == "32 compiled 1"
    assert len(installed.files()) == 1


def test_other_numba_or_processor_recompiles(installed):
    assert installed.call(1) == "16 compiled 1"
    assert installed.call(1, NUMBA_CPU_NAME="generic") == "16 compiled 1"
    upgrade = "import numba; numba.__version__ += '.1'"
    assert installed.call(1, before=upgrade) == "16 compiled 1"


def test_damaged_files_are_replaced(installed):
    arguments = 1, 2.0, True, 1j
    expected = "16 32.0 16 16j compiled "
    assert installed.call(*arguments) == expected + "4"
    files = installed.files()
    a, b, c, _ = (path.read_bytes() for path in files)
    middle = len(c) // 3
    flipped = c[:middle] + bytes([c[middle] ^ 1]) + c[middle + 1 :]
    # The last file is intact, but holds the code for other argument types.
    damaged = [a[: len(a) // 2], bytes(len(b)), flipped, a]
    for path, contents in zip(files, damaged, strict=True):
        path.write_bytes(contents)
    assert installed.call(*arguments, before=READ_ONLY) == expected + "4"
    assert installed.call(*arguments) == expected + "4"
    assert installed.call(*arguments) == expected + "0"


def test_processes_fill_one_cache_at_once(installed):
    orders = [(1, 2.0, 1j), (2.0, 1j, 1), (1j, 1, 2.0)]
    with ThreadPoolExecutor(len(orders)) as pool:
        outputs = pool.map(lambda order: installed.call(*order), orders)
    for order, output in zip(orders, outputs, strict=True):
        assert output.split()[:3] == [str(16 * x) for x in order]
    assert installed.call(1, 2.0, 1j) == "16 32.0 16j compiled 0"
    assert len(list((installed.kernels / "__pycache__").iterdir())) == 3


@pytest.mark.parametrize("variables", [{}, {"NUMBA_CACHE_DIR": "chosen"}])
def test_cache_is_read_after_a_move_to_a_read_only_place(tmp_path, variables):
    built = Installation(tmp_path / "build")
    assert built.call(1, **variables) == "16 compiled 1"
    (file,) = built.files()
    assert ("chosen" in file.parts) == bool(variables)
    # A copy has another path and other modification times, as in an image.
    built.root = shutil.copytree(
        built.root, tmp_path / "image", copy_function=shutil.copy
    )
    assert built.call(1, 2.0, before=READ_ONLY, **variables) == "16 32.0 compiled 1"


@pytest.mark.skipif(os.name == "nt", reason="HOME does not move the user's cache")
def test_user_cache_serves_where_the_package_is_not_writable(installed):
    (installed.kernels / "__pycache__").touch()
    assert installed.call(1) == "16 compiled 1"
    assert installed.call(1) == "16 compiled 0"
    assert installed.home in installed.files()[0].parents


def test_works_where_no_cache_can_be_written(installed):
    (installed.kernels / "__pycache__").touch()
    installed.home.touch()
    assert installed.call(1) == "16 compiled 1"


@pytest.mark.parametrize(
    "missing",
    ["caching.NullCache", "compiler.CompileResult._rebuild"],
)
def test_works_without_an_internal_of_numba(installed, missing):
    # Numba goes on using the name, as it would after giving it another.
    before = f"""
import builtins, numba.core.{missing.partition(".")[0]}
def lacking(name, globals=None, locals=None, names=(), level=0, real=__import__):
    if "_kernels" in (globals or {{}}).get("__name__", ""):
        if "numba.core.{missing}" in [f"{{name}}.{{each}}" for each in names or ()]:
            raise ImportError(name)
    return real(name, globals, locals, names, level)
builtins.__import__ = lacking
"""
    is_imported = missing.count(".") == 1
    if not is_imported:
        before += f"del numba.core.{missing}"
    assert installed.call(1, before=before) == "16 compiled 1"
    # Numba's own cache steps in, or else the kernel is compiled anew.
    assert installed.call(1, before=before) == f"16 compiled {int(not is_imported)}"
    shutil.rmtree(installed.kernels / "__pycache__")
    (installed.kernels / "__pycache__").touch()
    installed.home.touch()
    assert installed.call(1, before=before) == "16 compiled 1"


def test_disabled_jit_is_explained():
    program = """
import skxmlc
from skxmlc.metrics import precision_at_k

X = [[0.1, 0.7], [0.6, 0.2]]
for call in (
    lambda: skxmlc.top_k(X, 1),
    lambda: precision_at_k([[0, 1], [1, 0]], X, k=1),
    lambda: skxmlc.TopKClassifier(k=1).fit(X, [[0, 1], [1, 0]]),
):
    try:
        call()
    except RuntimeError as error:
        print(error)
"""
    output = run(program, PACKAGE.parent, NUMBA_DISABLE_JIT=1)
    assert output.count("Unset NUMBA_DISABLE_JIT") == 3


def imports_of(path):
    """Yield the level and the module of each import at the top of a file."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            yield node.level, node.module or ""
        elif isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)


def test_all_compiled_source_is_in_the_folder_that_the_cache_follows():
    for path in PACKAGE.rglob("*.py"):
        for level, module in imports_of(path):
            if path.parent.name == "_kernels":
                assert level <= 1, path
            else:
                assert not module.endswith(("_kernels.jit", "numba.extending")), path


def test_packages_that_the_kernels_import_are_declared():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[1] / "setup.cfg")
    declared = re.findall(r"^[\w-]+", setup["options"]["install_requires"], re.M)
    distributions = packages_distributions()
    for path in (PACKAGE / "_kernels").glob("*.py"):
        for level, module in imports_of(path):
            name = module.partition(".")[0]
            if level == 0 and name not in sys.stdlib_module_names:
                assert set(distributions[name]) & set(declared), name
