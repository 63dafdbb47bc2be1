"""Adds what a reply links to, and the ids that it shows, to what a crawl knows."""

from __future__ import annotations

from dataclasses import replace

from ...core.scenario import USER, Step
from ...drivers import pages
from ...drivers.route_table import ends_session
from ..coverage import SAME_FILE
from . import forms
from .frontier import Frontier
from .visits import Visit
from .world import World


class Links:
    def __init__(self, world: World, frontier: Frontier) -> None:
        self._world, self._frontier = world, frontier

    def learn(self, visit: Visit, page: pages.Page) -> None:
        world, location = self._world, visit.response.header("location")
        world.remember(visit)
        # A link has values that the table of routes lacks, and one near a goal may lead nearer.
        bonus = 1.0 + 3.0 * any(distance <= SAME_FILE for distance in visit.distances.values())
        # Another site's address may carry a value that comes back, as with OAuth.
        if location and (elsewhere := forms.step_to(location, "GET", visit, world.table, any_host=True)):
            world.resources.learn_address(elsewhere.path, elsewhere.values, visit)
        for link in [*filter(None, [location]), *page.links, *world.resources.learn_json(visit)]:
            if step := forms.step_to(link, "GET", visit, world.table):
                world.resources.learn_address(step.path, step.values, visit)
                if self._frontier.has_room_for(step):
                    self._frontier.add(replace(forms.bound(step, visit), actor=USER), bonus)

    def redirect_of(self, visit: Visit) -> Step | None:
        location = visit.response.header("location")
        step = forms.step_to(location, "GET", visit, self._world.table) if location else None
        return forms.bound(step, visit) if step and not ends_session(step.path) else None
