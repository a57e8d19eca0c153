"""Save typed records as a JSON file and an archive of arrays. No pickle: loading runs no code."""

import hashlib
import zipfile
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
)

from tabtrial.core.errors import Problem

ARRAYS = "arrays.npz"
_DAMAGE = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile)


def _array_to_name(array: NDArray[Any], info: SerializationInfo) -> str:
    archive: Any = info.context
    return archive.name_of(array)


def _name_to_array(value: Any, info: ValidationInfo) -> NDArray[Any]:
    return np.asarray(info.context[value] if info.context else value)


Array = Annotated[NDArray[Any], PlainValidator(_name_to_array), PlainSerializer(_array_to_name)]


class _Archive:
    """The arrays of one record. Equal ones are saved once, and are one object after loading."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._names: dict[Hashable, str] = {}  # By content and, to spare hashing it, by identity.

    def name_of(self, array: NDArray[Any]) -> str:
        if id(array) not in self._names:
            content = array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).digest()
            self._names[id(array)] = name = self._names.setdefault(content, str(len(self.arrays)))
            self.arrays.setdefault(name, array)
        return self._names[id(array)]


class Record(BaseModel):
    """A value that one stage hands to another. An alias is a field's name in saved files."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        ser_json_inf_nan="constants",
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def save(self, folder: Path) -> None:
        """Equal records give equal bytes, which is how DVC knows to skip a stage."""
        text = self.model_dump_json(context=(archive := _Archive())).encode()
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / ARRAYS, allow_pickle=False, seal=_seal(text), **archive.arrays)
        json_path(folder, type(self)).write_bytes(text)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            text = json_path(folder, cls).read_bytes()
            with (folder / ARRAYS).open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            if not np.array_equal(arrays["seal"], _seal(text)):
                raise ValueError("the files do not belong together")
        except _DAMAGE as error:
            raise Problem(
                f"{folder}: {json_path(folder, cls).name} or {ARRAYS} is missing or damaged. "
                "Restore the folder with `dvc checkout --force`, or make it with `dvc repro`."
            ) from error
        try:
            return cls.model_validate_json(text, context=arrays)
        except ValidationError as failure:  # It is whole, so another release wrote it.
            raise Problem(
                f"{folder}: it holds {_unknown_part(failure)}, which this tabtrial lacks. "
                "Upgrade tabtrial."
            ) from failure

    def __copy__(self) -> Self:
        """Without what was cached beside the fields, since a copy is made to change them."""
        copy = super().__copy__()
        for name in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy

    def __getstate__(self) -> dict[str, Any]:
        """For another process: only the fields, and nothing that was cached beside them."""
        return super().__getstate__() | {
            "__dict__": {n: getattr(self, n) for n in type(self).model_fields}
        }


def json_path(folder: Path, kind: type[Record]) -> Path:
    return folder / f"{kind.__name__.lower()}.json"


def is_intact(json_file: Path) -> bool:
    """Whether it and the archive beside it are a record that `save` wrote."""
    try:
        with np.load(json_file.with_name(ARRAYS), allow_pickle=False) as arrays:
            return np.array_equal(arrays["seal"], _seal(json_file.read_bytes()))
    except _DAMAGE:
        return False


def _unknown_part(failure: ValidationError) -> str:
    error = failure.errors()[0]
    if error["type"] == "value_error":
        return f"an {str(error['ctx']['error']).partition('. ')[0]}"
    return (
        f'the part "{error["ctx"]["tag"] if "tag" in error.get("ctx", {}) else error["loc"][-1]}"'
    )


def digest(*folders: Path) -> str:
    """A short name for what these saved records hold. Each archive seals its JSON file."""
    return digest_of_files(*(folder / ARRAYS for folder in folders))


def digest_of_files(*places: Path) -> str:
    """Of the content of these files, and of all files in these folders."""
    total = hashlib.sha256()
    found = (path for place in places for path in [place, *sorted(place.rglob("*"))])
    for path in (path for path in found if not path.is_dir()):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:16]


def _seal(text: bytes) -> NDArray[np.uint8]:
    """The archive checks its own bytes; holding this hash extends that check to the JSON file."""
    return np.frombuffer(hashlib.sha256(text).digest(), np.uint8)
