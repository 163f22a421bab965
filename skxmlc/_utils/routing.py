"""Passing on the metadata that an estimator has asked for."""

from sklearn import get_config
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)

from .types import Estimator


def supports_routing(estimator: Estimator) -> bool:
    """Tell whether an estimator can say what it requests, which a few refuse to."""
    try:
        get_routing_for_object(estimator)
    except NotImplementedError:
        return False
    return True


def requested_names(estimator: Estimator, method: str, metadata: dict) -> set[str]:
    """Return the names of the metadata that a method requests, if routing is on."""
    given = [name for name, value in metadata.items() if value is not None]
    is_routed = given and get_config()["enable_metadata_routing"]
    if not (is_routed and supports_routing(estimator)):
        return set()
    return get_routing_for_object(estimator).consumes(method, given)


def requested_by(estimator: Estimator, method: str, metadata: dict) -> dict:
    """Return the requested metadata as arguments for that method, aliases resolved."""
    if not (names := requested_names(estimator, method, metadata)):
        return {}
    mapping = MethodMapping().add(caller="fit", callee=method)
    router = MetadataRouter(owner="fit").add(child=estimator, method_mapping=mapping)
    params = {name: metadata[name] for name in names}
    return dict(router.route_params(caller="fit", params=params)["child"][method])
