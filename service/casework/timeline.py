"""Put the events of a dispute into words."""

from typing import NamedTuple

from domain.casework import events
from domain.events import Event
from service.rounds.replay import TimeFormat


class Description(NamedTuple):
    """What someone did, in words that follow their name."""

    what: str
    text: str | None = None  # The hash of what they wrote with it.
    is_for_the_player: bool = False  # Whether that was written for the player to read.


def describe(event: Event, when: TimeFormat, names_staff: bool = True) -> Description:
    """Describe one event of a dispute. Without `names_staff`, the words are for an outsider."""
    match event:
        case events.DisputeRoundAdded():
            return Description(f"added round {event.round}")
        case events.DisputeRoundRemoved():
            return Description(f"removed round {event.round}")
        case events.DisputeAssigned():
            return Description(
                f"made {event.owner} the owner" if names_staff else "changed the owner"
            )
        case events.DisputeRescheduled():
            deadlines = when(event.acknowledge_by), when(event.decide_by)
            return Description(f"moved the deadlines to {' and '.join(deadlines)}")
        case events.DisputeAcknowledged():
            return Description("acknowledged it")
        case events.DisputeNoted():
            return Description("noted" if names_staff else "made a note", event.note)
        case events.DisputeDecided():
            return Description(f"{event.outcome} it", event.reason, is_for_the_player=True)
        case events.DisputeReopened():
            return Description("reopened it", event.reason)
    return Description("opened the dispute")
