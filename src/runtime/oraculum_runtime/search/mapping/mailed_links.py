"""Leads a crawl on by the links that the application mails to the outsider, such as one to reset its password."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core.inputs import Value
from ...core.markers import has_word
from ...core.scenario import ADMIN, Step
from ...drivers import inbox
from ...drivers.identity import address_of
from ...drivers.player import Moment
from .letters import Letter
from .links import Links
from .visits import Visit
from .world import World

_MAX_LINKS = 3
_MAX_REDIRECTS = 2


class MailedLinks:
    def __init__(self, world: World, links: Links, solve: Callable[[Step, Moment], Visit]) -> None:
        self._world, self._links, self._solve = world, links, solve
        # The requests whose mail has been read, and for the others how many steps had been kept when they sent none.
        self._tried: dict[str, int | None] = {}

    def follow(self, visit: Visit, before: list[Step]) -> Iterator[tuple[Visit, list[Step]]]:
        """The pages that its mail leads to, each just visited, with the steps before it."""
        world, step = self._world, _with_own_address(visit.step)
        is_worth_it = (visit.is_mailed or step != visit.step) and visit.code < 400
        # What an administrator sends to the outsider is a favour, which no outsider can count on.
        is_favour = step.actor == ADMIN or inbox.is_chosen_by_administrator(world.steps)
        if not is_worth_it or is_favour or self._tried.get(str(step), -1) in (None, len(world.steps)):
            return
        self._tried[str(step)] = len(world.steps)
        causes = [*before, step.again()]
        if not self._play(causes).is_mailed:
            return
        self._tried[str(step)] = None
        letter = Letter(world, step.actor, causes)
        for link in itertools.islice(letter.links(), _MAX_LINKS):
            steps, following = [*causes, letter.visit.step], link
            self._play(steps)
            for _ in range(1 + _MAX_REDIRECTS):
                page = self._solve(following, world.player.now())
                world.remember(page, steps)
                after, target = world.player.now(), self._links.redirect_of(page)
                kept = len(world.steps)
                yield page, steps
                if target is None or len(world.steps) != kept:
                    break
                steps, following = [*steps, page.step], target
                world.player.go_to(after)

    def _play(self, steps: list[Step]) -> Visit:
        """The last is played even if it is kept, as the step that reads the mail may be by now."""
        world = self._world
        world.return_to_kept()
        kept = {one.key for one in world.steps}
        for step in (one for one in world.trail(steps[:-1]) if one.key not in kept):
            world.visitor.visit(step)
        return world.visitor.visit(steps[-1])


def _with_own_address(step: Step) -> Step:
    """A form is filled with a made-up address, whose mail nobody gets."""
    made_up = [where for where, one in step.values.items() if has_word(one.text) and one.text.endswith(address_of(""))]
    return replace(step, values={**step.values, **dict.fromkeys(made_up, Value(inbox.OUTSIDERS))})
