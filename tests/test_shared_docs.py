"""Docstrings that are completed from others."""

import inspect
import re
import subprocess
import sys

import pytest

from skxmlc import metrics, model_selection, plotting
from skxmlc._utils.docs import documented_like


def public_functions():
    for module in metrics, model_selection, plotting:
        for name in module.__all__:
            item = getattr(module, name)
            names = [each for each in vars(item) if not each.startswith("_")]
            for each in item, *(getattr(item, each) for each in names):
                is_ours = getattr(each, "__module__", "").startswith("skxmlc")
                if is_ours and inspect.isroutine(each):
                    yield each


@pytest.mark.parametrize(
    "function", [*public_functions()], ids=lambda f: f.__qualname__
)
def test_every_parameter_and_result_is_described(function):
    signature = inspect.signature(function)
    text, _, result = inspect.getdoc(function).partition("\nReturns\n")
    described = re.findall(r"\w+", " ".join(re.findall(r"(?m)^([\w*].*?) : ", text)))
    assert described == [name for name in signature.parameters if name != "self"]
    assert bool(result) == (signature.return_annotation is not None)


def test_a_method_asks_itself_then_its_class_then_the_models():
    def model(a, b, c):
        """Do it.

        Parameters
        ----------
        a, b, c : int
            The model's.
        """

    @documented_like(model)
    class Example:
        """Hold two methods."""

        def first(self, c, b, a) -> None:
            """Do it first.

            Parameters
            ----------
            a : int
                Its own.
            """

        def second(self, a, b) -> None:
            """Do it next.

            Parameters
            ----------
            a, b : int
                The other method's.
            """

    assert Example.first.__doc__.splitlines()[4:] == [
        *("c : int", "    The model's."),
        *("b : int", "    The other method's."),
        *("a : int", "    Its own."),
    ]


def test_the_package_imports_without_docstrings():
    subprocess.run([sys.executable, "-OO", "-c", "import skxmlc"], check=True)
