"""Cuts the steps that led to a sink down to those that it needs, by playing them again with fewer."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ...core import scenario
from ...core.scenario import Step
from .goals import Goal, Lead
from .world import World, sources_of


def sliced(world: World, goal: Goal, lead: Lead, seconds: float) -> list[Step]:
    """What is left when the time is up still holds. The search drops more, once it has a proof."""
    deadline = time.process_time() + seconds

    def holds(steps: list[Step]) -> bool:
        place = [one.key for one in steps].index(lead.sink_step.key)
        world.visitor.report(lead.sink_step)
        moment = world.player.moment_after(steps[:place])
        world.player.go_to(moment)
        world.player.resume(moment, steps)
        visit = world.visitor.visit(lead.sink_step)
        arrived = {one.key for one in sources_of(visit, goal, steps)}
        is_near = goal in visit.distances and visit.distances[goal] <= lead.distance
        return is_near and arrived >= {one.key for one in lead.sources}

    needed = _with_needs(world, lead.steps, [lead.sink_step, lead.steps[-1], *lead.sources])
    if len(needed) == len(lead.steps) or holds(needed):
        return needed
    kept = {one.key for one in needed}
    spare = [one for one in lead.steps if one.key not in kept and one.key not in world.signing_in]
    related = [one for one in spare if world.is_related(one, needed)]
    steps = lead.steps
    if len(related) < len(spare) and holds(fewer := _with_needs(world, lead.steps, [*needed, *related])):
        steps, spare = fewer, related
    size = max(1, len(spare) // 2)
    while spare and time.process_time() < deadline:
        # From the end, since what comes before a dropped step need not be played again.
        for end in range(len(spare), 0, -size):
            rest = spare[: max(0, end - size)] + spare[end:]
            fewer = _with_needs(world, steps, [*needed, *rest])
            if len(fewer) < len(steps) and time.process_time() < deadline and holds(fewer):
                steps, spare = fewer, rest
        if size == 1:
            break
        size = max(1, size // 2)
    return steps


def _with_needs(world: World, steps: list[Step], chosen: Iterable[Step]) -> list[Step]:
    """With the steps that they take values from, the set-up, and what signs their actors in."""
    keys = {one.key for one in chosen} | {one.key for one in steps if one.is_setup}
    while True:
        kept = [one for one in steps if one.key in keys]
        actors = {one.actor for one in kept if not one.is_setup}
        more = {taken.step for one in kept for taken in one.taken.values()}
        more |= {one.key for one in steps if one.key in world.signing_in and one.actor in actors}
        more &= {one.key for one in steps}
        if more <= keys:
            return kept if scenario.is_whole(kept) else steps
        keys |= more
