import numpy as np
import pytest

from skxmlc import FrankWolfeMacroClassifier, TopKClassifier

torch = pytest.importorskip("torch")
skorch = pytest.importorskip("skorch")

X = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
# The last label is true in one row, so a fold lacks it.
Y = np.column_stack([X > 0.5, np.arange(300) == 0])


def net(kind, n_outputs):
    torch.manual_seed(0)
    return kind(
        torch.nn.Linear,
        module__in_features=4,
        module__out_features=n_outputs,
        criterion=torch.nn.BCEWithLogitsLoss,
        lr=2,
        train_split=None,
        verbose=0,
    )


@pytest.mark.parametrize("dtype", [np.float32, int])
@pytest.mark.parametrize("rule", [TopKClassifier, FrankWolfeMacroClassifier])
def test_a_net_with_an_output_per_label_trains_as_a_base(rule, dtype):
    model = rule(net(skorch.NeuralNetClassifier, 5), random_state=0)
    proba = model.fit(X, Y.astype(dtype)).predict_proba(X)
    assert model.base_.mode == "native"
    assert ((proba > 0.5) == Y).mean() > 0.93


@pytest.mark.parametrize("dtype", [np.float32, int, bool])
def test_a_binary_net_is_fitted_per_label(dtype):
    model = TopKClassifier(net(skorch.NeuralNetBinaryClassifier, 1))
    proba = model.fit(X, Y.astype(dtype)).predict_proba(X)
    assert model.base_.mode == "per_label"
    assert ((proba > 0.5) == Y).mean() > 0.93


def test_a_binary_net_takes_two_classes():
    classes = np.where(Y[:, 0], "yes", "no")
    model = TopKClassifier(net(skorch.NeuralNetBinaryClassifier, 1)).fit(X, classes)
    assert (model.predict(X) == classes).mean() > 0.9
