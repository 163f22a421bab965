"""A probabilistic label tree."""

from .classifier import LabelTreeClassifier

__all__ = ["LabelTreeClassifier"]
