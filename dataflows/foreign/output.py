"""Finds a node's own words inside dora's log records and error reports."""

import json
from contextlib import suppress

from dataflows.runtime.private import last_cause


def logged(line: str) -> str | None:
    """The message, if the line is a log record. dora prints those as JSON on standard output."""
    if line.startswith('{"timestamp":"'):
        with suppress(ValueError, RecursionError):
            match json.loads(line):
                case {"level": _, "fields": {"message": str(text)}}:
                    return text
                case {"level": _, "node_id": _, "message": str(text)}:
                    return text
    return None


def own_words(stderr: str) -> str:
    """An operator's traceback comes indented, inside a report from dora's runtime."""
    if "\nLocation:" not in stderr:
        return stderr
    return last_cause(stderr).rpartition("\n")[2].strip()
