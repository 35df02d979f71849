"""The last round in which a lane's arms may move, while a job is watched for degraded nodes."""

from pathlib import Path

REFUSED = -1


class Clearance:
    def __init__(self, lane: Path) -> None:
        self._path = lane / "clearance"

    def give(self, number: int) -> None:
        draft = self._path.with_suffix(".new")
        draft.write_text(str(number))
        draft.replace(self._path)

    def lift(self) -> None:
        self._path.unlink(missing_ok=True)

    def given(self) -> int | None:
        """None where nobody watches, and none is needed."""
        try:
            return int(self._path.read_text())
        except FileNotFoundError:
            return None
