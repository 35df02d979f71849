"""Checks who may move what: the environment, trusted names, robots and evaluations."""

from collections.abc import Iterator

from dataflows.graph.catalogue import CAMERA, ENVIRONMENTS, MUJOCO, RIG
from dataflows.graph.checks.context import Member, Subject
from dataflows.graph.checks.problem import Code, Finding
from dataflows.graph.file import RECORDER
from dataflows.graph.manifest import Manifest, Safety
from dataflows.graph.registry import Registry


def check_trust(subject: Subject, registry: Registry) -> Iterator[Finding]:
    yield from _names(subject)
    yield from _actuators(subject)
    context, environment = subject.context, subject.environment
    runs = context.environment or (environment and environment.node.path)
    for member in subject.members:
        if manifest := running(subject, member, registry):
            yield from _robot(member, manifest, context.robot, registry)
            if runs == RIG and manifest.safety is Safety.MOTION and not manifest.is_built_in:
                yield from _evaluation(subject, member, manifest)


def running(subject: Subject, member: Member, registry: Registry) -> Manifest | None:
    """Its manifest, or that of the environment which runs in its place."""
    instead = member.is_environment and subject.context.environment
    return registry[instead] if instead and instead in registry else member.manifest


def _names(subject: Subject) -> Iterator[Finding]:
    taken = set()
    for member in subject.members:
        if member.id in (RECORDER, "dora"):
            message = f'"{member.id}" is taken by a trusted part of every graph'
            yield member.finding(Code.TRUSTED_NAME, ("id",), message, "choose another id")
        elif member.id in taken and not member.is_unread("id"):
            yield member.finding(
                Code.ID_TAKEN, ("id",), f'"{member.id}" is taken', "choose another"
            )
        taken.add(member.id)
        if (manifest := member.manifest) and manifest.is_built_in:
            code = Code.TRUSTED_NAME if manifest.safety is Safety.TRUSTED else Code.UNSUPPORTED_KEY
            keys = ("env",) if manifest.path == CAMERA else ("args", "env")
            for key in (key for key in keys if getattr(member.node, key)):
                message = f"this could make other code run as {manifest.path}"
                fix = "remove it, as a built-in node is set through the profile"
                yield member.finding(code, (key,), message, fix)


def _actuators(subject: Subject) -> Iterator[Finding]:
    paths = " or ".join(ENVIRONMENTS)
    first = subject.environment
    for other in (m for m in subject.members if m.is_environment and m is not first):
        message = "the graph has an environment already"
        fix = f"give {paths} to exactly one node"
        yield other.finding(Code.ENVIRONMENT, ("path",), message, fix)
    posing = [m for m in subject.members if _acts_as_an_arm(m) and (m.manifest or not first)]
    for member in posing:
        message = f"{member.id} turns commands into states, which only a trusted node may do"
        fix = f"give {paths} to exactly one node, in its place"
        yield member.finding(Code.UNTRUSTED_ACTUATOR, ("path",), message, fix)
    if not (first or posing or any(member.is_unknown for member in subject.members)):
        fix = f"give {paths} to exactly one"
        yield Finding(Code.ENVIRONMENT, ("nodes",), "no node is the environment", fix)


def _acts_as_an_arm(member: Member) -> bool:
    if member.is_environment or member.is_unknown:
        return False
    taken, given = set(member.node.inputs), set(member.node.outputs)
    if manifest := member.manifest:
        taken = {port.schema for port in manifest.inputs.values()}
        given = {port.schema for port in manifest.outputs.values()}
    return "command" in taken and "state" in given - taken


def _robot(
    member: Member, manifest: Manifest, robot: str | None, registry: Registry
) -> Iterator[Finding]:
    if robot is None or manifest.fits(robot):
        return
    peers = registry.providing(manifest.provides, robot)
    fitting = [peer.path for peer in peers if peer.filters == manifest.filters]
    fix = f"use {' or '.join(fitting)}" if fitting else "use a node that lists it in `robots`"
    if member.is_environment:
        fix = f'set node = "{MUJOCO}" in the [simulator] table'
    message = f"{manifest.path} is for the {' or '.join(manifest.robots)}, not the {robot}"
    yield member.finding(Code.WRONG_ROBOT, ("path",), message, fix)


def _evaluation(subject: Subject, member: Member, manifest: Manifest) -> Iterator[Finding]:
    cards, robot = subject.context.cards, subject.context.robot
    if not (cards and cards.is_evaluated(manifest, robot)):
        on = f" on the {robot}" if robot else ""
        message = f"{manifest.name} would move a rig, and its code has no current evaluation{on}"
        fix = "earn it a card in simulation, with `benchside skills register`, and approve that"
        yield member.finding(Code.UNEVALUATED_MOTION, ("path",), message, fix)
