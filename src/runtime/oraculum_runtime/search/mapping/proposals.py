"""Tries the requests that the project's tests sent. They only propose: each is played on the deployed application."""

from __future__ import annotations

from dataclasses import replace

from ...core.inputs import Slot, Value
from ...core.scenario import ANONYMOUS, Step
from .crawler import Crawler


def play(crawler: Crawler, steps: list[Step]) -> None:
    """Their paths are concrete."""
    world, played = crawler.world, list[Step]()
    actors = {step.actor: step.actor if crawler.enrolment.has_session(step.actor) else ANONYMOUS for step in steps}
    world.return_to_kept()
    for step in steps:
        path, variables = world.table.match(step.path, step.method) if step.is_request else (step.path, {})
        values = {**{Slot("path", name): Value(text) for name, text in variables.items()}, **step.values}
        visit = world.visitor.visit(replace(step, actor=actors[step.actor], path=path, values=values))
        world.offer(visit, played)
        played.append(visit.step)
