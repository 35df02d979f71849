import pytest

from tests.support.programs import Lab


@pytest.fixture(autouse=True)
def no_keys_or_servers_of_the_user(monkeypatch):
    for provider in ("ANTHROPIC", "OPENAI"):
        for name in ("API_KEY", "BASE_URL", "CUSTOM_HEADERS"):
            monkeypatch.delenv(f"{provider}_{name}", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
