"""What a verdict or a short answer must admit about its evidence."""

from collections import Counter

from orchestration.log import events, evidence
from orchestration.log.state import State
from orchestration.text.language import tr
from orchestration.text.words import day


def about_the_evidence(state: State, cites: list[int]) -> list[str]:
    """What was assumed, unreadable, left out or out of date."""
    caveats = [tr("Nobody answered its questions, so it assumed: {what}", what=" ".join(state.assumed))] * bool(
        state.assumed
    )
    caveats += [attached.problem for attached in state.payloads(events.Attached) if attached.problem]
    for item in evidence.expired(state):
        lead = tr("It rests on") if item.number in cites else tr("The evidence included")
        caveats.append(
            tr(
                "{lead} [{number}], from {source}, which expired on {day}.",
                lead=lead,
                number=item.number,
                source=item.source,
                day=day(item.expires_at or 0),
            )
        )
    seen = Counter(item.id for item in evidence.pooled(state))
    for file, read in state.read_files:
        if seen[file.id] < read.passages:
            searched = tr("{name} ({extent}) was searched, not read whole", name=file.name, extent=read.extent)
            caveats.append(
                tr(
                    "{searched}: the agents saw {seen} of its {passages} passages.",
                    searched=searched,
                    seen=seen[file.id],
                    passages=f"{read.passages:,}",
                )
            )
        caveats += [f"{file.name}: {read.note}"] if read.note else []
    return [*caveats, *dict.fromkeys(each.note for each in state.payloads(events.Searched) if each.note)]
