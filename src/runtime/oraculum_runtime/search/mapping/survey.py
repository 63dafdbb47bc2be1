"""One crawl from start to end, as a worker's task."""

from __future__ import annotations

from ...core import protocol, scenario, workspace
from ...drivers.applications import load_application
from ...drivers.player import player_for
from ...drivers.scenario_entry import ScenarioEntry
from ...hooks import templates
from ..coverage import Edge, lines_by_file
from . import proposals, slicing
from .crawler import Crawler
from .goals import Goal
from .ranking import Ranking
from .visits import Visitor, template_sites
from .world import World

# Of the crawl's time, for cutting all scenarios down.
_SHARE_FOR_SLICING = 0.5


def make_map(task: protocol.Map, emit: protocol.Emit) -> protocol.Mapped:
    goals = [Goal(data) for data in task["goals"]]
    for number, site in enumerate(template_sites(goals)):
        templates.mark(site, number)
    world = World(Visitor(player_for(load_application(task["application"])), goals, emit, task["avoided"]))
    hints = {data["key"]: data["hints"] for data in task["goals"]}
    crawler = Crawler(world, Ranking(world.table, goals, hints), task["seconds"])
    if task["proposals"]:
        proposals.play(crawler, [scenario.from_json(steps) for steps in task["proposals"]])
    else:
        crawler.run(task["only"])
    share = task["seconds"] * _SHARE_FOR_SLICING / max(1, sum(len(goal.best()) for goal in goals))
    routes = [(method, route.path) for route in world.table.routes for method in route.methods]
    return {
        "event": "mapped",
        "goals": {goal.key: _found(world, goal, task["application"], share) for goal in goals},
        "lines": {
            file: {str(line): request for line, request in lines.items()} for file, lines in world.visitor.index.items()
        },
        "requests": world.visitor.count,
        "unanswered": [workspace.printable(" ".join(one)) for one in routes if one not in crawler.answered],
        "actors": {
            actor: None if steps is None else [workspace.printable(str(one)) for one in steps if one.method != "GET"]
            for actor, steps in crawler.enrolment.steps_of.items()
        },
    }


def _found(world: World, goal: Goal, application: str, seconds: float) -> protocol.Found:
    scenarios, files, edges = [], set[str](), set[Edge]()
    for lead in goal.best():
        steps = slicing.sliced(world, goal, lead, seconds)
        world.visitor.log(
            f"for {goal}, at distance {lead.distance}: {', '.join(f'{one.actor} {one}' for one in steps)}"
        )
        if scenario.is_whole(steps):
            varied = [one.key for one in steps].index(lead.sink_step.key)
            scenarios.append(ScenarioEntry(application, goal.view_of(lead), steps, varied).to_json())
            files.update(file for step in steps for file in world.visitor.files_of.get(str(step), ()))
            edges.update(edge for step in steps for edge in world.visitor.edges_of.get(str(step), ()))
    return {
        "scenarios": scenarios,
        "files": sorted(files),
        "lines": lines_by_file(edges),
        "is_reached": goal.is_reached,
        "is_settled": goal.is_settled,
    }
