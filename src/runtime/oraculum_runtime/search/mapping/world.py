"""The state that a crawl builds up, and the steps that led to it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...core.markers import TAGGED_WORD
from ...core.scenario import ACCOUNT, Step
from ...drivers.identity import NAMES, OWN_TEXTS, address_of
from ...drivers.scenario_entry import words_of
from ..coverage import SAME_FILE
from .goals import Goal, Lead
from .resources import Resources
from .visits import Visit, Visitor


class World:
    def __init__(self, visitor: Visitor) -> None:
        self.visitor, self.player, self.table = visitor, visitor.player, visitor.table
        self.resources = Resources(self.table)
        # Those whose effects stay.
        self.steps: list[Step] = []
        # The keys of those that give an actor its account and its session.
        self.signing_in: set[int] = set()
        self.moment = self.player.now()
        # Every step whose reply a later one may take a value from, by its key.
        self._shown: dict[int, Step] = {}
        # For some of those, the steps without which the reply would be another, as there would be no mail.
        self._causes: dict[int, Sequence[Step]] = {}
        self._last_gain = 0

    @property
    def idle_requests(self) -> int:
        """How many have passed since a step was kept, or a goal got a better way."""
        return self.visitor.count - self._last_gain

    def remember(self, visit: Visit, causes: Sequence[Step] = ()) -> None:
        if causes:
            self._causes[visit.step.key] = causes
        self._shown[visit.step.key] = visit.step
        self.player.replies[visit.step.key] = visit.response

    def keep(self, steps: Iterable[Step]) -> None:
        """For steps that have just been played."""
        self.steps, self._last_gain = self.trail(steps), self.visitor.count
        self.visitor.log(f"kept {self.steps[-1]}")
        self._shown.update({step.key: step for step in self.steps})
        self.moment = self.player.now()

    def is_related(self, step: Step, others: Sequence[Step]) -> bool:
        """Whether it may have stored what they read. Where that is not in tables, it may."""
        written = self.visitor.written_by.get(str(step), set())
        read = {table for one in others for table in self.visitor.read_by.get(str(one), ())}
        return (
            not written or any(name.startswith("(") for name in written) or bool(written & read) or not step.is_request
        )

    def return_to_kept(self) -> None:
        self.player.go_to(self.moment)

    def trail(self, more: Iterable[Step]) -> list[Step]:
        """The kept steps and then these, each after the pages that it takes values from."""
        steps = {step.key: step for step in self.steps}

        def add(step: Step) -> None:
            if step.key not in steps:
                for cause in self._causes.get(step.key, ()):
                    add(cause)
                for taken in step.taken.values():
                    if taken.step in self._shown:
                        add(self._shown[taken.step])
                steps[step.key] = step

        for step in more:
            add(step)
        return list(steps.values())

    def offer(self, visit: Visit, before: Sequence[Step] = ()) -> None:
        """Tells each goal that it came near of this way there."""
        if not visit.step.is_request or visit.step.is_setup:
            return
        steps = [one for one in self.trail([*before, visit.step]) if one.key != visit.step.key] + [visit.step]
        for goal, distance in visit.distances.items():
            self._offer(goal, Lead(steps, visit.step, distance, sources_of(visit, goal, steps)))
        # A flagged line may only store the text, which this page shows.
        is_page = "html" in (visit.response.header("content-type") or "")
        for goal in (one for one in self.visitor.goals if is_page and one.may_show_later and one not in visit.texts):
            for lead in [one for one in goal.leads.values() if one.sink_step in one.sources]:
                is_shown = any(word in visit.response.body for word in words_of(lead.sink_step))
                if is_shown and any(one.key == lead.sink_step.key for one in steps[:-1]):
                    self._offer(goal, Lead(steps, lead.sink_step, 0, lead.sources))

    def _offer(self, goal: Goal, lead: Lead) -> None:
        # In a file that holds many views, every request comes as near as that.
        if goal.offer(lead) and (lead.distance < SAME_FILE or goal.is_in_template):
            self._last_gain = self.visitor.count


def sources_of(visit: Visit, goal: Goal, steps: Sequence[Step]) -> list[Step]:
    """The outsiders' steps that first sent the words which were at the sink."""
    text = visit.texts.get(goal, "")
    words, sources = set(TAGGED_WORD.findall(text.lower())), []
    words |= {own for own in OWN_TEXTS if own in text and own != "admin"}
    for step in steps:
        if step.method == ACCOUNT:
            # The operator chose that name, whoever signs in with it.
            words -= {NAMES[step.actor], address_of(NAMES[step.actor])}
        sent = words & (words_of(step) | {value.text for value in step.values.values()})
        words -= sent
        sources += [step] if sent and step.is_request and not step.is_setup else []
    return sources or [visit.step] * visit.echoes_at(goal)
