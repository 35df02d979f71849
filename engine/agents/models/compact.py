"""A short prompt for a small model, and the schema that its answer is held to."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from engine.agents.models.exchange import Exchange
from engine.agents.replies import text_of
from engine.agents.toolbox import Reply, Toolbox
from engine.core.code import Files, plain_text
from engine.core.contract import Param, Profile
from engine.core.model import Config
from engine.core.planner import view_of
from engine.core.state import CampaignState
from engine.loop.asking import parent_of

LONGEST_REASON = 200

_MOST_CODE = 3000  # characters that are shown without being asked for
_LONGEST_REPLY = 1500
_MOST_LINES = 500

_TASK = (
    "You plan experiments. Call propose, in JSON, to run the next. Set a new value, explain in a "
    "sentence that names the parameter why it helps, and predict a better value of the metric."
)
_EDITS = 'To change code, give "edits": [{"file": FILE, "old": A LINE OF IT, "new": NEW LINE}].'
_ASK = "Propose the next experiment."
# They show the form. No campaign is about bread or kites.
_EXAMPLES = (
    (
        "Goal: rise_cm >= 6\nParameters:\n- oven_c: a number from 150 to 250; default 180\n"
        "- flour: one of rye, wheat; default rye\nResults:\nexp_01, the defaults: rise_cm 4.1",
        {"flour": "wheat"},
        "flour of wheat holds more gas, so the dough expands further",
        ("rise_cm", 5.5),
    ),
    (
        "Goal: crashes <= 1\nParameters:\n- span_m: a number from 0.5 to 3; default 1\n"
        "- tail_m: a number from 0 to 8; default 2\nResults:\nexp_01, the defaults: crashes 7",
        {"tail_m": 4.5},
        "a longer tail_m adds drag behind the kite, which damps its swinging",
        ("crashes", 3),
    ),
)


def messages_for(toolbox: Toolbox, exchange: Exchange) -> list[dict[str, str]]:
    """What changes least comes first, as the model keeps what it has read."""
    state = toolbox.campaign.state
    messages = [{"role": "system", "content": "\n".join(_instructions(toolbox))}]
    for situation, settings, because, (metric, expect) in _EXAMPLES:
        call = {"set": settings, "because": because, "metric": metric, "expect": expect}
        messages += [
            {"role": "user", "content": f"{situation}\n{_ASK}"},
            {"role": "assistant", "content": json.dumps({"propose": call})},
        ]
    lines = (*_campaign(state.profile), *_situation(state, exchange.evidence), _ASK)
    messages.append({"role": "user", "content": "\n".join(lines)})
    for turn in exchange.turns:
        replies = "\n".join(text_of(reply)[:_LONGEST_REPLY] for _, reply in turn.replies)
        messages += [
            {"role": "assistant", "content": turn.answer.text},
            {"role": "user", "content": f"{replies}\n{_ASK}"},
        ]
    return messages


def schema_for(toolbox: Toolbox, exchange: Exchange) -> dict[str, Any]:
    """One call of any tool, or for its last answer of `propose`."""
    proposal = _proposal(toolbox.campaign.state)
    calls = {
        name: proposal if tool.schema == toolbox.schema("propose") else tool.schema
        for name, tool in toolbox.tools.items()
        if exchange.left > 1 or name == "propose"
    }
    return _object(calls, minProperties=1, maxProperties=1)


def _proposal(state: CampaignState) -> dict[str, Any]:
    """It rules out what the profile does not allow, and nothing else."""
    profile, base = state.profile, _base(state)
    values = {n: _value(p) for n, p in profile.params.items() if not p.is_code}
    most = profile.search.max_changes or len(values)
    fields = {"set": _object(values, minProperties=1, maxProperties=most)} if values else {}
    if profile.editable and (files := state.files_of(base)):
        edit: dict[str, Any] = {"file": {"enum": list(files)}}
        edit |= {"old": {"enum": lines}} if (lines := _lines(files)) else {}
        edit |= {"new": {"type": "string"}}
        fields["edits"] = {"type": "array", "items": _object(edit, required=list(edit))}
    claim = {
        "because": {"type": "string", "maxLength": LONGEST_REASON},
        "metric": {"enum": list(profile.goal.metrics)},
        "expect": {"type": "number"},
    }
    required = [*fields, *claim] if len(fields) == 1 else list(claim)
    return _object(fields | claim, required=required)


def _value(param: Param) -> dict[str, Any]:
    if param.range is None:
        return {"enum": list(param.options)}
    low, high = param.range
    return {"type": "integer" if param.whole else "number", "minimum": low, "maximum": high}


def _lines(files: Files) -> list[str]:
    """Those that an edit can name, as each occurs once in its file."""
    lines: Counter[str] = Counter()
    for text in map(plain_text, files.values()):
        found = [line.strip() for line in text.split("\n")[: _MOST_LINES // len(files)]]
        lines.update(line for line in found if line and text.count(line) == 1)
    return list(lines)


def _object(properties: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, **more}


def _base(state: CampaignState) -> Config:
    parent = parent_of(state, view_of(state), None)
    return state.profile.defaults | (parent.config if parent else {})


def _instructions(toolbox: Toolbox) -> Iterator[str]:
    profile = toolbox.campaign.state.profile
    yield _TASK
    if profile.editable:
        yield _EDITS
    yield "Other tools:"
    for name, tool in toolbox.tools.items():
        if name != "propose":
            yield f"- {name}: {tool.description.partition('. ')[0]}"


def _campaign(profile: Profile) -> Iterator[str]:
    yield f"Campaign: {profile.description or profile.name}"
    aims = [str(criterion) for criterion in profile.goal.criteria]
    if objective := profile.goal.objective:
        aims.append(f"{'maximize' if objective[1] > 0 else 'minimize'} {objective[0]}")
    yield f"Goal: {', '.join(aims)}"
    yield "Parameters:"
    for name, param in profile.params.items():
        if not param.is_code:
            domain = param.domain.replace('"', "")
            yield f"- {name}: {domain}; default {param.default}"


def _situation(state: CampaignState, evidence: Reply) -> Iterator[str]:
    files = state.files_of(_base(state)) if state.profile.code else {}
    if sum(map(len, files.values())) <= _MOST_CODE:
        yield from (f"File {name}:\n{plain_text(text)}" for name, text in files.items())
    yield "Results:"
    for result in evidence.get("results", ()):
        metrics = result.get("metrics", {})
        seen = [f"{name} {metric['value']:.3g}" for name, metric in metrics.items()]
        seen += [f"{count} x {name}" for name, count in result.get("failures", {}).items()]
        seen += [result["fault"].get("detail", "a fault")[:100]] if "fault" in result else []
        yield f"{result['id']}, {_settings(result['set'])}: {', '.join(seen)}"
    # Of blocked proposals it has only the briefing's word, as a small model copies what it reads.
    for rejected in evidence.get("rejected_at_gate", ()):
        why = rejected.get("reason", "")[:100]
        yield f"The operator rejected {_settings(rejected.get('set', 'the defaults'))}: {why}"
    for reply in evidence.get("replies_to_your_latest_calls", ()):
        yield text_of(reply)[:_LONGEST_REPLY]
    yield str(evidence.get("briefing", ""))


def _settings(settings: Config | str) -> str:
    if isinstance(settings, str):
        return settings
    return " ".join(f"{name}={value}" for name, value in settings.items())
