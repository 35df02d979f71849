"""Show a run's code against the user's files, and write it once they say so."""

import os
import termios
from collections.abc import Iterator
from pathlib import Path

from console import inputs
from console.agent_story import diff_lines
from console.code.writing import replace_files, rewrites
from console.control.joining import campaign_in
from console.output import STDERR, STDOUT, log_output
from engine.core.code import CODE, ORIGINAL, diff
from engine.core.errors import BadInputError
from engine.core.model import Config, Record, spell
from engine.core.state import CampaignState, Experiment
from engine.core.verdicts import ExitCode, Status
from engine.core.wording import command, fault_text
from engine.evidence.audit_verdicts import replay
from engine.journal.store import read_journal
from engine.loop.stored import located
from engine.runners.sources import hash_files, some_of
from panels import diffs, wording


class Applied(Record):
    """The `--json` document."""

    experiment: str
    version: str
    verified: bool
    config: Config
    folder: str
    files: tuple[str, ...]  # that differ
    diff: tuple[str, ...]
    written: bool


def apply_run(
    run: Path, name: str | None, yes: bool, profile: str | None, as_json: bool
) -> ExitCode:
    events = read_journal(run).events
    state, findings = replay(events)
    if state is None or findings:
        raise BadInputError(f"{run}: {findings[0]}; see {command('audit', run)}")
    if not state.code:
        raise BadInputError(f"{run}: its profile has no [code] table, so there is nothing to apply")
    if campaign_in(run):
        raise BadInputError(f"{run}: it is still running on those files; wait, or stop it first")
    verified = _verified(state)
    chosen = _chosen(run, state, name, verified)
    path = inputs.find_profile(profile) if profile else located(run, events)
    if not path.is_file():
        raise BadInputError(f"{run}: its profile is not at {path}; give it with --profile")
    folder, output = path.parent.resolve(), log_output(as_json)
    is_verified = verified is not None and verified.config[CODE] == chosen.config[CODE]
    output.say(*_heading(chosen, verified if is_verified else None))
    try:
        before, after = rewrites(folder, state.files_of(chosen.config), state.code)
    except BadInputError as error:
        output.say("Against the files as they were:")
        output.say(*diff_lines(state.code_diff({}, chosen.config)))
        raise BadInputError(f"{error}\nNothing was written") from None
    changes, code = diff(before, after), ExitCode.OK
    if not after:
        output.say(f"The files in {folder} already have this code.")
    else:
        output.say(f"Against {folder}: {diffs.extent(changes)}", *diff_lines(changes))
        output.say(*_cautions(state, folder, chosen))
        if code := ExitCode.OK if yes else _asked():
            output.say("Nothing was written." + " To write it, add --yes." * (not os.isatty(0)))
        else:
            replace_files(folder, before, after)
            output.say(f"Wrote {', '.join(after)}.", *_way_back(run, state, chosen))
    tuned = diffs.without_code(chosen.config)
    if moved := {n: value for n, value in tuned.items() if value != state.profile.defaults.get(n)}:
        output.say(f"It ran with {wording.settings(moved)}; the profile's defaults are unchanged.")
    if as_json:
        STDOUT.document(
            Applied(
                experiment=chosen.id,
                version=str(chosen.config[CODE]),
                verified=is_verified,
                config=tuned,
                folder=str(folder),
                files=tuple(after),
                diff=changes,
                written=bool(after) and code is ExitCode.OK,
            )
        )
    return code


def _verified(state: CampaignState) -> Experiment | None:
    is_achieved = state.status is Status.ACHIEVED
    return state.experiment(state.verifications[-1].experiment_id) if is_achieved else None


def _chosen(
    run: Path, state: CampaignState, name: str | None, verified: Experiment | None
) -> Experiment:
    if chosen := verified if name is None else state.experiment(name.strip().lower()):
        return chosen
    lack = "it has no verified result" if name is None else f"it has no experiment {spell(name)}"
    coded = [each.id for each in state.experiments if state.written(each.config)]
    if not coded:
        raise BadInputError(f"{run}: {lack}, and no experiment ran an agent's code")
    example = state.best_valid_id if state.best_valid_id in coded else coded[-1]
    raise BadInputError(
        f"{run}: {lack}; these ran an agent's code: {some_of(coded)}\n"
        f"To take one as it is: {command('apply', run, example)}"
    )


def _heading(chosen: Experiment, verified: Experiment | None) -> Iterator[str]:
    version, seen = chosen.config[CODE], chosen.observation
    what = f"{chosen.id}: {'the original code' if version == ORIGINAL else f'code {version}'}"
    if verified:
        own = verified.config == chosen.config
        yield f"{what}, verified" + ("" if own else f" with the parameters of {verified.id}")
    elif version == ORIGINAL:
        yield what
    else:
        yield f"{what}, UNVERIFIED: it has passed no held-out check"
    if seen and seen.fault:
        yield f"It failed: {fault_text(seen.fault)}"


def _cautions(state: CampaignState, folder: Path, chosen: Experiment) -> Iterator[str]:
    if state.profile.is_program:
        others = state.sources.keys() - state.code[ORIGINAL].keys()
        now = hash_files((folder / name for name in others), folder)
        if changed := sorted(name for name in others if now.get(name) != state.sources[name]):
            yield f"Other files have changed since it was measured: {some_of(changed)}"
    if chosen.config[CODE] != ORIGINAL:
        if state.status is None or state.status.resumable:
            yield "The campaign is unfinished, and resumes only on the original files."
        yield "Once written it is your own code, and no sandbox holds it when you run it."


def _asked() -> ExitCode:
    if not os.isatty(0):
        return ExitCode.WAITING
    termios.tcflush(0, termios.TCIFLUSH)  # what was typed before the diff does not answer it
    STDERR.write(b"Write it? [y/N] ")
    is_agreed = os.read(0, 4096).strip().lower() in (b"y", b"yes")
    return ExitCode.OK if is_agreed else ExitCode.STOPPED


def _way_back(run: Path, state: CampaignState, chosen: Experiment) -> list[str]:
    first = next((each for each in state.experiments if not state.written(each.config)), None)
    if first is None or not state.written(chosen.config):
        return []
    return [f"To put the original back: {command('apply', run, first.id)}"]
