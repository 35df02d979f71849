"""Write the annotated README, with the files that it links to."""

import os
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from console.ci.markup import code, text
from console.output import STDERR
from console.reproduce import telling
from engine.core.state import CampaignState
from engine.journal.inventory import ANNOTATED, digest_of
from engine.loop.campaign import Campaign
from engine.reproduce.document import parse
from engine.reproduce.inserts import with_inserts, without_inserts
from engine.reproduce.plan import Plan, load_plan
from engine.reproduce.shell import Kind
from engine.reproduce.tree import BESIDE, is_inside, under

_MOST_LINKED_BYTES = 200 << 20


def annotate_at_end(campaign: Campaign) -> None:
    plan = load_plan(campaign.profile_path.parent, campaign.state.profile)
    campaign.before_ending = lambda state: annotate(plan, state, campaign.out)


def annotate(plan: Plan, state: CampaignState, run: Path) -> None:
    source, target = Path(plan.repo, plan.readme), run / ANNOTATED / plan.readme
    if digest_of(source) == plan.files.get(plan.readme):
        original = source.read_bytes()
        _copy_linked(plan, original, run / ANNOTATED)
    elif not target.is_file() or (original := without_inserts(target.read_bytes()) or b"") == b"":
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(_annotated(plan, state, run, original, target))
    if not plan.beside:
        return
    beside = source.with_name(source.stem + BESIDE)
    try:
        if beside.is_symlink() or (beside.exists() and not without_inserts(beside.read_bytes())):
            STDERR.say(f"Warning: {beside} was not written by Benchside, or was edited; it is kept")
        else:
            beside.write_bytes(_annotated(plan, state, run, original, beside))
    except OSError as error:
        STDERR.say(f"Warning: {beside} cannot be written ({error.strerror}); see {target}")


def _annotated(plan: Plan, state: CampaignState, run: Path, original: bytes, at: Path) -> bytes:
    def link(words: str, name: str) -> str:
        return f"[{words}]({quote(os.path.relpath(run.resolve() / name, at.parent.resolve()))})"

    jobs, steps = telling.jobs_of(state, run), {s.number: s for s in (*plan.runs, *plan.setup)}
    notes: dict[int, list[str]] = defaultdict(list)
    for command in plan.commands:
        runs = [(j, ran) for j in jobs for ran in j.outcome.steps if ran.number == command.number]
        step, is_example = steps.get(command.number), command.kind is Kind.EXAMPLE
        said = text(command.written) if is_example else code(command.written)
        if runs and step:
            said = said if is_example else code(step.text)
            endings = (
                f"{telling.ending(ran)} ({link('output', f'{job.folder}/{ran.log}')}, "
                f"{link('errors', f'{job.folder}/{ran.log}'.replace('stdout.', 'stderr.'))})"
                for job, ran in runs
            )
            note = f" Note: {text(step.note)}." if step.note else ""
            notes[command.line].append(f"- **Ran** {said}: {'; then '.join(endings)}.{note}")
        elif command.kind is not Kind.CONTEXT:
            why = command.why_not or "it was planned, and not reached"
            notes[command.line].append(f"- *Only suggested, not run:* {said}: {text(why)}.")
    for each in plan.claims:
        word, _, rest = telling.claim_line(each, jobs).partition(": ")
        notes[each.claim.line].append(f"- **{word}:** {text(rest)}.")
    for claim in plan.unchecked:
        notes[claim.line].append(f"- *Only claimed, not checked:* {text(str(claim))}.")
    word, _, rest = telling.headline(plan, state, code).partition(": ")
    summary = [
        f"**Benchside. {word}:** {rest}",
        "",
        *(f"- {text(line)}" for line in (*telling.evidence(jobs), telling.scope(plan, jobs))),
        *notes.pop(0, []),
        f"- {text(state.profile.caveat)} See the {link('journal', 'events.jsonl')}.",
    ]
    return with_inserts(original, summary, notes)


def _copy_linked(plan: Plan, original: bytes, folder: Path) -> None:
    """To the same places, so that no link needs rewriting. Linked pages bring their own."""
    root, room = Path(plan.repo), _MOST_LINKED_BYTES
    waiting, seen = list(_linked(plan, plan.readme, original)), {plan.readme}
    for name in waiting:
        if name in seen or not is_inside(path := root / name, root):
            continue
        seen.add(name)
        with suppress(OSError):
            if (size := path.stat().st_size) <= room:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / name)
                room -= size
                if name.lower().endswith(".md") and size < 1 << 20:
                    waiting += _linked(plan, name, path.read_bytes())


def _linked(plan: Plan, page: str, data: bytes) -> Iterator[str]:
    """Files before the contents of folders, which may use up the room."""
    links = (unquote(link.partition("#")[0].partition("?")[0]) for link in parse(data).links)
    folder = posixpath.dirname(page)
    paths = [posixpath.normpath(posixpath.join(folder, link)).lstrip("/") for link in links if link]
    yield from (path for path in paths if path in plan.files)
    yield from (name for path in paths for name in under(path, plan.files))
