"""What the console asks before it acts, where a y is enough."""

from console.tui.dialogs import Ask
from panels.agent_wording import BARE_RISK, NO_SANDBOX

_KEPT = "Results are kept, and `benchside resume` goes on."

QUIT = Ask("Quit", "Stop the campaign and quit?", _KEPT, "quit", "stay")
STOP = Ask("Stop", "Stop the campaign?", f"What is running is cut short. {_KEPT}", "stop", "go on")
DETACH = Ask("Quit", "Leave the campaign?", "It stays as it is, without you.", "leave", "stay")
GIVE_UP = Ask("Give up", "Give up on this episode?", "It counts as a failure.", "give up", "go on")
LEAVE_POWERED = Ask(
    "Quit",
    "Quit with the arm's motors on?",
    "It will go on holding. To put it away first, stay, and press m, k and o.",
    "quit",
    "stay",
)


def before_unguarded(question: str) -> Ask:
    detail = "No guard bounds the motion. Stand clear, with the hardware's own e-stop in reach."
    return Ask("Hardware will move", question, detail, "go ahead", "not yet")


def before_bare(gate_id: str) -> Ask:
    question = f"Approve {gate_id}, and run this code with {NO_SANDBOX}?"
    return Ask(NO_SANDBOX, question, BARE_RISK, "run it", "not yet")
