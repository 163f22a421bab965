"""Constraints and `order` on any base, in any wrapper, under any form of y."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from skxmlc import ranked_labels, top_k
from skxmlc.objectives import Exposure

from .combinations import ALL, HAS_NAMES, NAMES, sample

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "combination", sample([c for c in ALL if c.rule == "frank_wolfe"], 24), ids=str
)
def test_a_capped_label_is_never_chosen(combination):
    model, X, y = combination.build(reordered=True)
    label = NAMES[1] if combination.form in HAS_NAMES else 1
    model.set_params(constraints=[Exposure([label], at_most=0)], max_iter=20)
    model = pickle.loads(pickle.dumps(model.set_params(order="proba").fit(X, y)))
    assert model.constraint_values_[0] == [0]
    names = getattr(model, "label_names_", model.classes_)
    inclusion = sparse.csr_array(model.inclusion_proba(X)).mean(axis=0)
    assert inclusion[names.tolist().index(label)] < 0.25

    ranked = ranked_labels(model, X)
    assert all(first[1] >= second[1] for first, second in ranked)
    by_score = names[top_k(model.decision_function(X), 2)[0]]
    np.testing.assert_array_equal(by_score, [[name for name, _ in r] for r in ranked])
