from tests.console.control.conftest import own_bench  # noqa: F401
