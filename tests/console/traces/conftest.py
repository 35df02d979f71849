import json

import pytest
import typer

from console.traces.group import traces


@pytest.fixture
def cli(capfd):
    """Gives the exit code and standard output, parsed if it is JSON."""

    def call(*arguments):
        capfd.readouterr()
        words = [str(argument) for argument in arguments]
        code = typer.main.get_command(traces).main(words, standalone_mode=False)
        out = capfd.readouterr().out
        return code or 0, json.loads(out) if "--json" in words else out

    return call
