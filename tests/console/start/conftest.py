import pytest


@pytest.fixture(autouse=True)
def bench_of_its_own(tmp_path, monkeypatch):
    """No other test's campaign or rig is in sight."""
    monkeypatch.setenv("BENCHSIDE_RIG_DIR", str(tmp_path / ".rigs"))
    monkeypatch.chdir(tmp_path)
