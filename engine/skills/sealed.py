"""A record in a file that shows any edit, and of which no reader ever sees half."""

import json
import os
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from uuid import uuid4

from pydantic import ValidationError

from engine.core.model import Record, spell
from engine.skills.card import digest

R = TypeVar("R", bound=Record)

_SEAL = "sha256"


class Read(NamedTuple, Generic[R]):
    record: R | None  # None if it is damaged
    sha256: str = ""
    problem: str = ""

    @property
    def sound(self) -> R | None:
        return None if self.problem else self.record


def write_sealed(path: Path, record: Record) -> None:
    data = record.model_dump(mode="json")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.new")
    try:
        with draft.open("w", encoding="ascii") as file:
            file.write(json.dumps({_SEAL: digest(data), **data}, indent=2) + "\n")
            file.flush()
            os.fsync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_sealed(path: Path, kind: type[R]) -> Read[R]:
    try:
        data = json.loads(path.read_bytes()) if path.is_file() else None
    except OSError as error:
        return Read(None, problem=f"its file cannot be read ({error.strerror})")
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        return Read(None, problem="its file is not a JSON object")
    if (found := data.get("format")) != (known := kind.model_fields["format"].default):
        return Read(None, problem=f"its format is {spell(found)}, and this version reads {known}")
    seal = data.pop(_SEAL, None)
    try:
        record = kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        return Read(None, problem=f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    sha256 = digest(data)
    return Read(record, sha256, "" if seal == sha256 else "it was changed after it was written")
