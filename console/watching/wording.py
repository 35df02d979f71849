"""What the screen and the plain lines both say of a watch."""

from dataflows.watch.target import Target
from dataflows.watch.terms import Phase, Report

_ENDINGS = {
    Phase.ENDED: "The graph has ended; these are its last figures",
    Phase.FAILED: "The graph has ended with a failure",
    Phase.LOST: "Contact is lost",
}


def opening(target: Target) -> str:
    if target.running:
        return f"Joining {target.name} at {target.running[0]}. Nothing here stops it."
    return f"Starting {target.name}, which Benchside does not guard. Ctrl+C ends its nodes."


def notes(report: Report) -> list[str]:
    said = ": ".join(filter(None, (_ENDINGS.get(report.phase), report.note)))
    found = [said] if said else []
    if report.missed:
        count = sum(report.missed.values())
        lost = f"lost {count:,} or more messages" if count else "may have lost messages"
        found.append(f"The tap, not the graph, fell behind and {lost}.")
    if any(topic.dropped for topic in report.live.topics):
        found.append("Drops are gaps on the way to the tap. The graph's nodes may have others.")
    return found
