"""Imports point down the layers that docs/contributing.md lists."""

import ast
import pkgutil
from importlib.util import resolve_name
from pathlib import Path

import pytest

import skxmlc

ROOT = Path(skxmlc.__file__).parent
LAYERS = [
    {"_kernels", "_utils"},
    {"persistence"},
    {"_execution"},
    {"_inputs"},
    {"_core"},
    {"objectives"},
    {"datasets"},
    {"metrics", "optimize"},
    {"probability"},
    {"rules"},
    {"model_selection", "plotting"},
    {"_warm_up"},
]
PROBABILITY_LAYERS = [
    {"_shared"},
    {"_held_out"},
    {"_contract"},
    {"_classifier"},
    {"_tree", "_neighbors", "_precomputed"},
    {"_adapter"},
    {"_calibration", "_cross_fit"},
    {"_wrapper"},
    {"_calibrated", "_ensemble"},
    {"__init__"},
]


def heights(layers):
    return {name: height for height, names in enumerate(layers) for name in names}


HEIGHT = heights(LAYERS)


def imported(source, package):
    """Yield the full name of everything that a module imports, anywhere in it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def upward_imports(source, parts):
    """List what the module at `parts` takes from above. The root is above all."""
    names = imported(source, ".".join(["skxmlc", *parts[:-1]]))
    return [
        name
        for name in names
        for root, layer, *_ in [[*name.split("."), ""]]
        if root == "skxmlc" and HEIGHT.get(layer, len(LAYERS)) > HEIGHT[parts[0]]
    ]


def modules():
    for path in sorted(set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}):
        yield path.read_text("utf-8"), path.relative_to(ROOT).with_suffix("").parts


def test_every_package_has_a_layer():
    assert {module.name for module in pkgutil.iter_modules([str(ROOT)])} == set(HEIGHT)


def test_imports_point_down_the_layers():
    found = {parts: upward_imports(source, parts) for source, parts in modules()}
    assert {parts: names for parts, names in found.items() if names} == {}


def test_imports_point_down_the_layers_of_probability():
    height, prefix = heights(PROBABILITY_LAYERS), "skxmlc.probability."
    upward = [
        (parts, name)
        for source, parts in modules()
        if parts[0] == "probability"
        for name in imported(source, ".".join(["skxmlc", *parts[:-1]]))
        if name.startswith(prefix)
        and height[name.removeprefix(prefix).split(".")[0]] > height[parts[1]]
    ]
    assert upward == []


@pytest.mark.parametrize(
    "source",
    [
        "from ...rules import TopKClassifier",
        "from ... import metrics",
        "from skxmlc.rules._rule import Rule",
        "from skxmlc import TopKClassifier",
        "import skxmlc",
        "def lazy():\n    import skxmlc.plotting",
    ],
)
def test_an_upward_import_is_found_however_it_is_written(source):
    assert len(upward_imports(source, ("datasets", "_xc", "reader"))) == 1


def test_one_module_imports_one_private_name_of_scikit_learn():
    private = [
        (parts, name)
        for source, parts in modules()
        for name in imported(source, ".".join(["skxmlc", *parts[:-1]]))
        if name.startswith("sklearn.") and "._" in name
    ]
    assert private in ([], [(("_utils", "rows"), "sklearn.utils._safe_indexing")])
