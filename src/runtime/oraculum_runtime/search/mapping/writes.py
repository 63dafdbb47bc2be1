"""Decides which of a crawl's writes stay, and sees whether what each one wrote comes to a goal."""

from __future__ import annotations

from ...core.scenario import ADMIN, Step
from ...drivers import pages
from ...drivers.player import Moment
from ...drivers.scenario_entry import words_of
from ..coverage import SAME_FILE
from .enrolment import Enrolment
from .frontier import Frontier
from .links import Links
from .ranking import RIGHTS
from .visits import Visit
from .world import World

_MAX_REVISITS = 6


class Writes:
    def __init__(self, world: World, frontier: Frontier, enrolment: Enrolment, links: Links) -> None:
        self._world, self._frontier, self._enrolment, self._links = world, frontier, enrolment, links
        self._visitor = world.visitor
        # Each actor and request of which one is kept.
        self._kept: set[tuple[str, str]] = set()
        self._front_pages: dict[str, tuple[int, bool]] = {}

    def take_in(self, write: Visit, before: list[Step], *, is_second: bool) -> bool:
        """For one that has just been made, after these steps. Says whether it is kept."""
        world, after, steps = self._world, self._world.player.now(), [*before, write.step]
        world.remember(write)
        is_new = is_second or (write.step.actor, str(write.step)) not in self._kept
        is_kept = is_new and self._only_adds(write) and self._leaves_site_whole(write.step.actor, after)
        if is_kept:
            world.player.go_to(after)
            world.keep(steps)
            self._kept.add((write.step.actor, str(write.step)))
            world.resources.learn_made(write)
            self._links.learn(write, pages.parse(write.response.body))
            self._frontier.try_again(task for task in self._frontier.tasks if task.last and task.may_see(write))
        result = self._links.redirect_of(write) if is_kept or write.texts or words_of(write.step) else None
        for step in [*filter(None, [result]), *self._readers_of(write)]:
            world.player.go_to(after)
            visit = self._visitor.visit(step)
            has_arrived = any(word in text for word in words_of(write.step) for text in visit.texts.values())
            # A switch that an administrator has set is not the application as it is deployed.
            if is_kept or has_arrived or write.step.actor != ADMIN:
                world.offer(visit, steps)
            if is_kept and step is result and visit.code < 400:
                self._links.learn(visit, pages.parse(visit.response.body))
        return is_kept

    def _only_adds(self, write: Visit) -> bool:
        """Whatever changes or removes something is undone, since later requests may need that."""
        step = write.step
        if step.path in self._enrolment.paths:
            return False
        if step.actor == ADMIN:
            # With a right that an administrator has given, a user would no longer be an ordinary one.
            return write.has_added and not any(map(RIGHTS.search, write.written))
        # A wizard keeps its answers in the session.
        return write.has_added or (not write.written and bool(words_of(step)))

    def _leaves_site_whole(self, actor: str, after: Moment) -> bool:
        """Whether the front page still answers as it did, since a write may break the site or end the session."""
        if actor not in self._front_pages:
            self._front_pages[actor] = self._front_page(actor, self._world.moment)
        (code, is_turned_away), (usual, was_turned_away) = self._front_page(actor, after), self._front_pages[actor]
        return (code < 500 or usual >= 500) and is_turned_away <= was_turned_away

    def _front_page(self, actor: str, moment: Moment) -> tuple[int, bool]:
        self._world.player.go_to(moment)
        visit = self._visitor.visit(Step(actor, "GET", "/"))
        return visit.code, self._enrolment.is_turned_away(visit)

    def _readers_of(self, write: Visit) -> list[Step]:
        """The best ways to each open goal, where they may read what was written."""
        readers = {
            str(lead.sink_step): lead.sink_step.again()
            for goal in self._visitor.goals
            if not goal.is_settled and words_of(write.step)
            for lead in goal.best()[:2]
            if lead.distance < SAME_FILE or goal.is_in_template
            if str(lead.sink_step) != str(write.step) and self._world.is_related(write.step, [lead.sink_step])
        }
        return list(readers.values())[:_MAX_REVISITS]
