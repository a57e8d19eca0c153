"""skops's file format: a zip archive of arrays, and a tree of nodes that describes the objects."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from typing import Any

type Node = dict[str, Any]

_SCHEMA = "schema.json"


def unpack(saved: bytes) -> tuple[bytes, dict[str, bytes]]:
    """The schema, as JSON, and the other files by name."""
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return files.pop(_SCHEMA), files


def visit(schema: bytes, change: Callable[[Node], None]) -> Node:
    """The tree, after `change` has seen each node, inner ones first."""

    def hook(found: Node) -> Node:
        if "__loader__" in found:
            change(found)
        return found

    return json.loads(schema, object_hook=hook)


def pack(tree: Node, files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in {_SCHEMA: json.dumps(tree).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


def repeatable(saved: bytes) -> bytes:
    """skops names objects by their address, and dates its archive. DVC needs equal bytes."""
    schema, files = unpack(saved)
    numbers: dict[int, int] = {}
    names: dict[str, str] = {}

    def renumber(node: Node) -> None:
        if "__id__" in node:
            node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
        if "file" in node:
            suffix = node["file"].rpartition(".")[2]
            node["file"] = names.setdefault(node["file"], f"{len(names)}.{suffix}")

    tree = visit(schema, renumber)
    return pack(tree, {new: files[old] for old, new in names.items()})
