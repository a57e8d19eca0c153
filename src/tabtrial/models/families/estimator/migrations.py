"""Estimators that scikit-learn 1.9 and SciPy 1.17 saved, as their next releases expect them.

Neither library reads its own earlier objects. tabtrial 0.2 had those releases on Python 3.11.
"""

import io
import json
from typing import Any

import numpy as np

from tabtrial.models.families.estimator import archive
from tabtrial.models.families.estimator.archive import Node

_SAVED_BY_OLD = rb'"\"1.9.'  # As the schema spells an estimator's version.
_NEW = "1.10.0"
_LEAF, _NUMERIC = -1, 0  # Kinds of split. A numeric feature has -1 categories.
_TREES = ("sklearn.tree._classes", "sklearn.ensemble._forest")
_NO_CATEGORIES = dict.fromkeys(["categorical_features", "is_categorical_", "_preprocessor"])


def migrated(saved: bytes) -> bytes:
    schema, files = archive.unpack(saved)
    if _SAVED_BY_OLD not in schema:
        return saved

    def migrate(node: Node) -> None:
        if node["__loader__"] == "TreeNode":
            _add_categories(node, files)
        elif "_asarray" in _attributes(node) and node["__class__"] == "BSpline":
            _wrap_spline(node, files)
        elif "_sklearn_version" in _attributes(node):
            _update_estimator(node)

    return archive.pack(archive.visit(schema, migrate), files)


def _add_categories(tree: Node, files: dict[str, bytes]) -> None:
    """Trees gained categorical splits."""
    from sklearn.tree._tree import NODE_DTYPE

    arguments, state = tree["__reduce__"]["args"], tree["content"]["content"]
    features = json.loads(arguments["content"][0]["content"])
    arguments["content"].append(_array(np.full(features, -1, np.intp), files))
    old = np.load(io.BytesIO(files[state["nodes"]["file"]]))
    new = np.zeros(len(old), NODE_DTYPE)
    for field in old.dtype.names:
        new[field] = old[field]
    new["split_kind"] = np.where(old["left_child"] < 0, _LEAF, _NUMERIC)
    state["nodes"] = _array(new, files)


def _wrap_spline(spline: Node, files: dict[str, bytes]) -> None:
    """`BSpline` became a shell around `_BSpline`."""
    old = _attributes(spline)
    state = {name.lstrip("_"): node for name, node in old.items() if name != "_asarray"}
    inner = _node("ObjectNode", spline["__module__"], "_BSpline", content=_dict(state))
    parts = [inner, _array(np.empty(0), files)]
    spline["content"] = _node("TupleNode", "builtins", "tuple", content=parts)


def _update_estimator(estimator: Node) -> None:
    """Add what 1.10 reads at prediction, with the values that mean what 1.9 did."""
    state, name = _attributes(estimator), estimator["__class__"]
    added: dict[str, Any] = {"_sklearn_version": _NEW}
    if estimator["__module__"] in _TREES:
        added |= _NO_CATEGORIES
    elif name == "SplineTransformer" and "n_features_in_" in state:  # A copy may be unfitted.
        added["_unique_knot_mask"] = [False] * json.loads(state["n_features_in_"]["content"])
    elif estimator["__module__"] == "sklearn.linear_model._passive_aggressive":  # Now part of SGD.
        estimator["__module__"] = "sklearn.linear_model._stochastic_gradient"
        estimator["__class__"] = name.replace("PassiveAggressive", "SGD")
    estimator["content"] = _dict(state | {key: _json(value) for key, value in added.items()})


def _attributes(node: Node) -> dict[str, Node]:
    state = node.get("content", {}) if node["__loader__"] == "ObjectNode" else {}
    return state["content"] if state.get("__loader__") == "DictNode" else {}


def _node(loader: str, module: str, name: str, **more: Any) -> Node:
    return {"__loader__": loader, "__module__": module, "__class__": name, **more}


def _json(value: Any) -> Node:
    return _node("JsonNode", "builtins", "str", content=json.dumps(value), is_json=True)


def _dict(items: dict[str, Node]) -> Node:
    types = [_node("TypeNode", "builtins", "str")] * len(items)
    keys = _node("ListNode", "builtins", "list", content=types)
    return _node("DictNode", "builtins", "dict", content=items, key_types=keys)


def _array(values: np.ndarray, files: dict[str, bytes]) -> Node:
    np.save(saved := io.BytesIO(), values)
    files[name := f"migrated-{len(files)}.npy"] = saved.getvalue()
    return _node("NdArrayNode", "numpy", "ndarray", type="numpy", file=name)
