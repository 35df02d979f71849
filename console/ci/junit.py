"""A campaign as JUnit XML, which fails exactly when its exit code is not 0."""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from console import summary
from console.ci.checks import Finding, groups_of
from engine.core.agent import is_agent
from engine.core.state import CampaignState
from engine.core.verdicts import EXIT_CODES, Status
from panels import agent_wording
from panels.wording import plain  # every character that XML forbids is one that it spells out

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(state: CampaignState, status: Status, folder: Path, head: str = "") -> str:
    name, time = f"benchside.{plain(state.profile.name)}", f"{state.active_s:.3f}"
    ended = datetime.fromtimestamp(state.time, UTC)
    suite = Element("testsuite", name=name, time=time, timestamp=f"{ended:%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(suite, "properties")
    for key, value in _properties(state, status, folder).items():
        SubElement(properties, "property", name=key, value=plain(str(value)))

    verdict = SubElement(suite, "testcase", classname=name, name="verdict", time=time)
    problem = "error" if status is Status.BLOCKED else "failure" if EXIT_CODES[status] else ""
    _conclude(verdict, problem, status, summary.closing(state, status, folder, head))

    # A campaign that can go on has not yet missed anything.
    is_lost = bool(problem) and not status.resumable
    for group in groups_of(state):
        # GitLab shows only the first of two cases with one name.
        for title, check in {plain(str(each.criterion)): each for each in group.checks}.items():
            case = SubElement(
                suite, "testcase", classname=f"{name}.{group.name}", name=title, time="0"
            )
            holds = check.finding in (Finding.VERIFIED, Finding.NOT_DISPROVED)
            failed = is_lost and check.finding is Finding.MISSED
            tag = "" if holds else "failure" if failed else "skipped"
            said = [f"{check.finding}: {check.figures}", group.source]
            _conclude(case, tag, check.finding, said)

    counts = {key: str(len(suite.findall(f"testcase/{tag}"))) for key, tag in _COUNTED.items()}
    counts["tests"] = str(len(suite.findall("testcase")))
    suite.attrib |= counts
    del counts["skipped"]  # which Jenkins's schema does not allow on the root
    root = Element("testsuites", counts, name="benchside", time=time)
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _conclude(case: Element, tag: str, kind: str, lines: list[str]) -> None:
    """Some reporters show only the message, and some only the text, so the text repeats it."""
    said = {"message": plain(lines[0]), "type": kind} if tag else {}
    SubElement(case, tag or "system-out", said).text = "\n".join(map(plain, lines))


def _properties(state: CampaignState, status: Status, folder: Path) -> dict[str, object]:
    found: dict[str, object] = {
        "status": status,
        "exit_code": int(EXIT_CODES[status]),
        "experiments": state.spent,
        "planner": state.planner,
        "seed": state.seed,
        "folder": folder,
    }
    work, named = state.work, agent_wording.identity(state)
    found |= {what.lower().replace(" ", "_"): said for what, said in named.items()}
    if agent_wording.has_model(state):
        found |= {"model_tokens": state.spending.tokens, "model_calls": state.spending.calls}
        found |= {"model_failures": work.failed, "model_unknown": work.unknown}
    if is_agent(state.planner):
        found |= {"tool_calls": work.tools, "tool_calls_repaired": work.repaired}
        found |= {"tool_calls_sent_back": work.sent_back}
        found["blocked_attempts"] = len(agent_wording.stopped(state))
    if state.profile.code:
        found["no_sandbox_approvals"] = len(agent_wording.let_run_bare(state))
    if state.rig:
        found |= {"rig": state.rig.choice.info.name, "rig_venue": state.rig.choice.info.venue}
    return found
