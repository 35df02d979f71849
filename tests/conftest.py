import os
import signal
import sys
from pathlib import Path

import pytest

# Under `nohup` every child would inherit a deaf ear to it. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

_ON_GENESIS = (
    "[on-genesis",
    "runtime/test_network",
    "runtime/test_faults",
    "end/test_campaign",
    "end/test_endings",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one worker, and so do all that need Genesis's kernels compiled."""
    for item in items:
        file = item.nodeid.partition("::")[0]
        on_genesis = any(name in item.nodeid for name in _ON_GENESIS)
        item.add_marker(pytest.mark.xdist_group("genesis" if on_genesis else file))


@pytest.fixture(scope="session", autouse=True)
def empty_kernel_cache(tmp_path_factory):
    """So that every machine tests a first run, and later tests load what it compiled."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_nodes_or_skills_of_the_user(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHSIDE_SKILLS_DIR", str(tmp_path_factory.mktemp("skills")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture
def own_python(monkeypatch):
    """A user's programs and nodes run in the Python on `PATH`. Make that the one with dora."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture(scope="module")
def surveyed():
    """Campaigns record an environment, as under the command. It is a made-up one."""
    from engine.core.provenance import Environment
    from engine.loop.campaign import Campaign

    blank = dict.fromkeys(("benchside", "python", "platform", "backend", "device"), "")
    environment, run = Environment(code={}, git=None, cpus=1, packages={}, **blank), Campaign.run

    def surveying(campaign):
        campaign.surveying.survey = lambda state: environment
        return run(campaign)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Campaign, "run", surveying)
        yield
