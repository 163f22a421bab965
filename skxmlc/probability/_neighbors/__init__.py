"""Probabilities from the labels of the most similar training rows."""

from .classifier import MultilabelNeighborsClassifier

__all__ = ["MultilabelNeighborsClassifier"]
