"""`benchside estop`. It sends its stops before it imports anything that is slow."""

import os
import time

from hardware.supervisor.folders import rigs_root
from hardware.supervisor.stop import ANSWER_S, Stop, answers_to, find_rigs


def estop() -> int:
    stops = [Stop(folder, "benchside estop") for folder in find_rigs()]

    from console.control.calling import ESTOP, Call, NoAnswerError
    from console.control.finding import running

    calls = {each: Call(each, order=ESTOP) for each in running() if each.uid == os.geteuid()}
    until_s = time.monotonic() + ANSWER_S
    answers = answers_to(stops)

    from console.output import STDERR, STDOUT
    from engine.core.verdicts import ExitCode

    STDOUT.say(*(f"Stopped {answer.rig}: latched, and held." for answer in answers if answer.held))
    failures = [f"NOT STOPPED: {a.rig}: {a.problem}." for a in answers if not a.held]
    for campaign, call in calls.items():
        named = f"the campaign in {campaign.folder}"
        try:
            refusal = call.refusal(until_s - time.monotonic())
        except NoAnswerError as error:
            if campaign not in running():  # its rig's stop may have ended it
                STDOUT.say(f"Nothing is left to stop of {named}: it has ended.")
                continue
            refusal = f"it {error} (pid {campaign.pid})."
        if refusal:
            failures.append(f"NOT STOPPED: {named}: {refusal}")
        else:
            STDOUT.say(f"Stopped {named}: its stop is latched.")
    if calls and not answers:
        STDOUT.say(f"No rig has a supervisor in {rigs_root()}.")
    elif not answers:
        failures = [
            f"NOTHING STOPPED: no rig has a supervisor in {rigs_root()}, "
            "and no campaign of yours is running."
        ]
    if failures:
        STDERR.say(*failures, "If an arm is moving, use its power cut-off now.")
    return ExitCode.BLOCKED if failures else 0
