"""The `benchside` command. Our packages have generic names, so they go first on the path."""

import sys
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parent))
    if sys.argv[1:] == ["estop"]:  # it must not wait for the parser to load
        from console.estop import estop

        sys.exit(estop())
    if not sys.argv[1:]:  # nor need the start screen
        from console.start import command, hangup

        if hangup.has_terminal():
            return command.show()
    from console import cli

    return cli.main()


if __name__ == "__main__":
    main()
