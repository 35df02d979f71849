from unittest.mock import Mock

from dataflows.graph.bench import Bench
from dataflows.runtime import warm
from engine.core.profile import load_profile
from tests.support.swapping import slotted_pick


def test_a_change_of_node_starts_the_whole_graph_again_and_a_change_of_value_does_not(
    tmp_path, monkeypatch
):
    """No process runs, as each launch takes seconds."""
    path = slotted_pick(tmp_path, lambda profile: profile["simulator"].update(relaunch=True))
    bench = Bench.load(load_profile(path), path)
    for name in ("await_ready", "Switchboard", "Onlooker", "Change"):
        monkeypatch.setattr(warm, name, Mock())
    monkeypatch.setattr(warm, "Instance", lambda _, graph: Mock(graph=graph))
    graph, config = warm.WarmGraph(bench), bench.profile.defaults | {"grasp": "end-grasp"}
    graph.start(lambda: False)
    first = graph.instance

    assert graph.bring_to(config, lambda: False).is_made
    second = graph.instance
    assert first.close.called and second.graph == bench.graph_for(config) != first.graph
    assert graph.bring_to(config | {"blend": 0.4}, lambda: False).is_made
    assert graph.instance is second and not warm.Change.called
