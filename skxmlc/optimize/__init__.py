"""Optimising functions of the confusion tensor: arrays in, arrays out."""

from ._ascent import FrankWolfeResult
from ._batch import predict_batch
from ._frank_wolfe import frank_wolfe
from ._mixture import Mixture

__all__ = ["FrankWolfeResult", "Mixture", "frank_wolfe", "predict_batch"]
