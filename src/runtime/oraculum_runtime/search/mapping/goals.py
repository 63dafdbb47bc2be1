"""The sinks that a crawl heads for, and the best ways to each that it has found."""

from __future__ import annotations

import os
from dataclasses import dataclass

from ... import oracles
from ...core import protocol, workspace
from ...core.errors import Blocked
from ...core.inputs import Case
from ...core.scenario import ACTORS, Step
from ...core.sites import Sink
from ...drivers import entries
from ...drivers.web import WebEntry
from ...hooks import templates
from ..coverage import FAR, SAME_FILE

Endpoint = tuple[str, str]

_MAX_LEADS = 6


@dataclass
class Lead:
    """Steps that run a sink, or come near it."""

    steps: list[Step]
    # The one that came nearest. Any after it show what it stored.
    sink_step: Step
    distance: int
    # The steps whose words were at the sink.
    sources: list[Step]

    @property
    def merit(self) -> tuple[int, ...]:
        is_shown = self.sink_step is not self.steps[-1]
        return -self.distance, is_shown, len(self.sources), -ACTORS.index(self.sink_step.actor)


class Goal:
    def __init__(self, data: protocol.GoalData) -> None:
        self.key, self.sink, self.may_be_stored = data["key"], Sink.from_json(data["sink"]), data["may_be_stored"]
        oracle = oracles.named(data["oracle"], "")
        self.needs_input = oracle.needs_probe and not data["is_constant"]
        self.may_show_later = oracle.judges_later_pages
        self.needs_files = any(case.plant_files for case in oracle.initial_cases(Case()))
        self.places = [(os.path.join(workspace.root, site.file), site.span[0]) for site in self.sink.all_sites()]
        self.is_in_template = any(map(templates.is_template, self.sink.sites))
        # The routes that the source shows to lead here, each with its view.
        self.routes: dict[Endpoint, str | None] = {}
        for entry in data["entries"]:
            try:
                routes = entries.from_json(entry).alternatives()
            except Blocked:
                # The search meets the same, and reports it.
                continue
            known = (one for one in routes if isinstance(one, WebEntry) and not one.is_a_guess)
            self.routes.update({(one.method, one.path): one.view for one in known})
        self.leads: dict[Endpoint, Lead] = {}

    def __str__(self) -> str:
        return f"{self.sink.sites[0].file}:{self.sink.sites[0].span[0]}"

    def offer(self, lead: Lead) -> bool:
        """Says whether it is the best yet by its route."""
        endpoint = lead.sink_step.method, lead.sink_step.path
        known = self.leads.get(endpoint)
        is_better = lead.distance < FAR and (known is None or lead.merit > known.merit)
        if is_better:
            self.leads[endpoint] = lead
        return is_better

    def best(self) -> list[Lead]:
        """Those that miss the sink count only where they are a known way, or there is nothing better."""
        leads = sorted(self.leads.values(), key=lambda lead: (lead.merit, -len(lead.steps)), reverse=True)
        known = [one for one in leads if (one.sink_step.method, one.sink_step.path) in self.routes]
        reached = {self.view_of(one) for one in known if one.distance == 0}
        nearest = [one for one in leads if one.distance == leads[0].distance]
        bound = SAME_FILE if self.is_reached else FAR
        others = [
            one for one in known if one.distance == 0 or (self.view_of(one) not in reached and one.distance < bound)
        ]
        return list({id(one): one for one in (*nearest[: _MAX_LEADS // 2], *others)}.values())[:_MAX_LEADS]

    def may_be_reached_by(self, endpoint: Endpoint) -> bool:
        """The source shows more ways than there are. Once some have run the sink's function, only those count."""
        near = {self.routes.get(other) for other, lead in self.leads.items() if lead.distance < SAME_FILE} - {None}
        return endpoint in self.routes and (not near or self.routes[endpoint] in near)

    def view_of(self, lead: Lead) -> str | None:
        return self.routes.get((lead.sink_step.method, lead.sink_step.path))

    @property
    def is_reached(self) -> bool:
        return any(lead.distance == 0 for lead in self.leads.values())

    @property
    def is_settled(self) -> bool:
        """Whether more crawling could add little: it has run, with our words if it can hold any."""
        at_sink = [lead for lead in self.leads.values() if lead.distance == 0]
        if not self.needs_input or (self.routes and not self.may_be_stored):
            return bool(at_sink)
        return any(lead.sources for lead in at_sink)
