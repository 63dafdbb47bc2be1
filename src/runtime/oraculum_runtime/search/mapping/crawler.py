"""Follows links, submits forms and calls routes, the likeliest first, until each goal has been run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.inputs import Slot, Value
from ...core.scenario import ADMIN, ANONYMOUS, ROWS, USER, Step
from ...drivers import asked, key_names, pages
from ...drivers.player import PLANTED, Moment
from ...drivers.route_table import ends_session
from ...drivers.scenario_entry import words_of
from ..coverage import SAME_FILE
from . import forms
from .boundaries import looks_random
from .enrolment import Enrolment
from .frontier import Frontier, Task
from .links import Links
from .mailed_links import MailedLinks
from .ranking import Ranking
from .resources import with_shown
from .solver import Solver, own_value, usual_value
from .visits import Visit
from .world import World
from .writes import Writes

# Of the time, after which rows are planted if a goal has still not run.
_SHARE_BEFORE_ROWS = 0.4
# For guessing values on routes that only happen to come near a goal, as all do to one in middleware.
_SHARE_FOR_SEARCHING = 0.25
_MAX_SWEEPS = 2
_PLATEAU_REQUESTS = 2000
_LACKS_TOKEN = (400, 403, 419)
# Scores above which a request's empty tables are worth filling, and below which a form is not worth sending.
_PROMISING, _HOPELESS = 3.0, -4.0


class Crawler:
    def __init__(self, world: World, ranking: Ranking, seconds: float, likely: Sequence[Step] = ()) -> None:
        """`likely` are requests that are known to matter, and may need an account."""
        self.world, self._ranking, self._seconds = world, ranking, seconds
        self._visitor, self._goals = world.visitor, world.visitor.goals
        self._frontier = Frontier(world.table, ranking)
        self._links = Links(world, self._frontier)
        # The routes that have answered somebody.
        self.answered: set[tuple[str, str]] = set()
        # For each form and route, how many steps had been kept when it was last sent. None once it has made something.
        self._sent: dict[object, int | None] = {}
        # Parameters that middleware looks for, and with which it has run a goal. Every page then gets them.
        self._switches: dict[Slot, Value] = {}
        self._gates: set[str] = set()
        self._searched: set[str] = set()
        self._seconds_searched = 0.0
        self._has_planted = False
        self._frontier.add(Step(USER, "GET", "/"), bonus=10)
        listed = [(method, route.path) for route in world.table.routes for method in route.methods]
        for method, path in (*listed, *(endpoint for goal in self._goals for endpoint in goal.routes)):
            self._frontier.add(Step(USER, method, path))
        for path in world.player.application.unlisted_pages():
            self._frontier.add(Step(USER, "GET", path), bonus=4)
        self.enrolment = Enrolment(world, [*likely, *self._spread_of_requests()])
        self._writes = Writes(world, self._frontier, self.enrolment, self._links)
        self._mailed_links = MailedLinks(world, self._links, self._solve)

    def _spread_of_requests(self) -> list[Step]:
        """The likeliest, and some from all over the table."""
        steps = (task.step for task in self._frontier.tasks)
        likely = [step for step in steps if step.method == "GET" or self._ranking.is_known_way(step)]
        likely.sort(key=self._ranking.score, reverse=True)
        plain = [step for step in likely if "<" not in step.path]
        spread = [*likely[:4], *plain[:4], *plain[4 :: max(1, len(plain) // 8)]]
        return list({str(step): replace(step, actor=ANONYMOUS) for step in spread}.values())

    @property
    def answered_pages(self) -> list[Step]:
        """The requests that only read, and have been answered, without the parameters that were guessed for them."""
        found = []
        for task in self._frontier.tasks:
            if task.last and task.step.method == "GET" and task.last.code < 300:
                sent = task.last.step
                own = {where: one for where, one in sent.values.items() if where.kind == "path"}
                found.append(replace(sent, values={**task.step.values, **own}))
        return found

    def run(self, only: Sequence[str] | None = None) -> None:
        if only is not None:
            self._frontier.keep_to(only)
        self.enrolment.has_session(USER)
        frontier, sweeps, kept_at_sweep = self._frontier, 0, len(self.world.steps)
        while not self._is_done():
            is_late = self._visitor.seconds >= self._seconds * _SHARE_BEFORE_ROWS or self._has_plateau()
            is_swept = not frontier.pending and (len(self.world.steps) == kept_at_sweep or sweeps == _MAX_SWEEPS)
            if (is_late or is_swept) and not self._has_planted:
                self._plant_rows()
            elif frontier.pending:
                self._carry_out(frontier.take_best())
            elif is_swept:
                break
            else:
                sweeps, kept_at_sweep = sweeps + 1, len(self.world.steps)
                frontier.try_again(frontier.tasks)
        if self._has_plateau():
            self._visitor.log(f"ended, since {_PLATEAU_REQUESTS} requests stored nothing and came no nearer")

    def _is_done(self) -> bool:
        self._ranking.note_settled()
        is_open = self._ranking.has_open_goals or self._frontier.first_untried_way() is not None
        is_fruitless = self._has_planted and self._has_plateau()
        return self._visitor.seconds >= self._seconds or (bool(self._goals) and not is_open) or is_fruitless

    def _has_plateau(self) -> bool:
        """Other routes matter to a goal whose own are known only for what they store."""
        return (
            self.world.idle_requests >= _PLATEAU_REQUESTS
            and bool(self._goals)
            and self._ranking.knows_every_goals_routes
            and self._frontier.first_untried_way() is None
        )

    def _plant_rows(self) -> None:
        self._has_planted = True
        if self._goals and all(goal.is_reached for goal in self._goals):
            return
        step = Step(USER if self.enrolment.has_session(USER) else ANONYMOUS, ROWS, PLANTED)
        self.world.return_to_kept()
        if (planting := self._visitor.visit(step)).written:
            self.world.keep([step])
            self.world.resources.learn_made(planting)
            self._ranking.want(())
            self._frontier.start_afresh()

    def _carry_out(self, task: Task) -> None:
        task.attempts += 1
        step = task.step
        if step.path in self.enrolment.paths and not self._ranking.is_known_way(step):
            return
        # Its form is the better guide, if it has one.
        if step.method == "POST" and (page := self._frontier.take_page_of(step)):
            self._carry_out(page)
        if step.method != "GET" and not self._is_worth_sending(self._frontier.shape_of(step)):
            return
        for actor in self._actors_for(step):
            before, visit = list[Step](), self._solve(replace(step, actor=actor).again(), self.world.moment)
            if visit.code in _LACKS_TOKEN and step.method != "GET":
                before, visit = self._with_token(replace(step, actor=actor), visit)
            task.last, is_denied = visit, self._is_denied(visit)
            task.has_made = self._take_in(visit, before, task)
            self._follow_mail(visit, before, task)
            if not is_denied:
                task.step = replace(step, actor=actor)
                break
        self._sent[self._frontier.shape_of(step)] = None if task.has_made else len(self.world.steps)
        self._frontier.note_tried(task)

    def _follow_mail(self, visit: Visit, before: list[Step], task: Task) -> None:
        if visit.step.path not in self.enrolment.paths and not self._is_done():
            for page, steps in self._mailed_links.follow(visit, before):
                self._take_in(page, steps, task)

    def _with_token(self, step: Step, refused: Visit) -> tuple[list[Step], Visit]:
        """A script may send what no form does, with the token that the route's own page shows."""
        world = self.world
        if "<" in step.path or not world.table.route("GET", step.path):
            return [], refused
        world.return_to_kept()
        page = self._visitor.visit(Step(step.actor, "GET", step.path))
        world.remember(page)
        fields = [
            one for form in pages.parse(page.response.body).forms for one in form.fields if looks_random(one.value)
        ]
        for one in fields:
            step = with_shown(step, Slot("form", one.name), one.value, page, one.name)
        return ([page.step], self._solve(step.again(), world.player.now())) if fields else ([], refused)

    def _actors_for(self, step: Step) -> Iterator[str]:
        """The least first. An administrator is made only when somebody has been turned away."""
        has_user = self.enrolment.has_session(USER)
        if step.actor != ADMIN and (step.path in self.enrolment.paths or not has_user):
            yield ANONYMOUS
        if step.actor != ADMIN and has_user:
            yield USER
        if self.enrolment.has_session(ADMIN):
            yield ADMIN

    def _is_denied(self, visit: Visit) -> bool:
        if self.enrolment.is_turned_away(visit):
            return not visit.texts
        if visit.lacks_rows or visit.step.path in self.enrolment.paths:
            return False
        goals = [goal for goal in self._goals if (visit.step.method, visit.step.path) in goal.routes]
        is_missed = visit.code != 405 and any(not goal.is_reached and goal not in visit.texts for goal in goals)
        # A page that somebody may not see is often hidden, or sends them elsewhere.
        return is_missed or (visit.code in (302, 303, 404) and not visit.written and visit.step.method == "GET")

    def _solve(self, step: Step, moment: Moment) -> Visit:
        started, has_time = self._visitor.seconds, self._seconds_searched < self._seconds * _SHARE_FOR_SEARCHING
        step = replace(step, values={**step.values, **self._switches}) if step.method == "GET" else step
        name = f"{step} {sorted(step.values)}"
        is_first = name not in self._searched
        # A goal's own route gets one search whatever the time, and more, in new states, while there is time.
        is_thorough = (is_first or has_time) if self._ranking.is_open_way(step) else (is_first and has_time)
        solver = Solver(
            self._visitor, self.world.resources, moment, usual_value if step.actor == ANONYMOUS else own_value
        )
        visit = solver.solve(step, self.enrolment.is_turned_away, is_thorough=is_thorough)
        for code in visit.trace.functions if visit.texts else ():
            self._switches.update(
                {one: visit.step.values[one] for one in key_names.pairs_in(code) if one in visit.step.values}
            )
        if solver.has_searched:
            self._searched.add(name)
            self._seconds_searched += self._visitor.seconds - started
        return visit

    def _is_worth_sending(self, key: object) -> bool:
        """Once it has made something, or while nothing has been kept since it was last sent, it is not."""
        return self._sent.get(key, -1) not in (None, len(self.world.steps))

    def _take_in(self, visit: Visit, before: list[Step], task: Task, *, is_second: bool = False) -> bool:
        """For a visit that has just been made, after these steps. Says whether it is kept."""
        step = visit.step
        self.world.offer(visit, before)
        task.read |= visit.read
        task.is_near |= bool(visit.distances)
        is_on_the_way = self._ranking.is_open_way(step) or any(one <= SAME_FILE for one in visit.distances.values())
        is_on_the_way |= self._ranking.makes_wanted(step)
        if is_on_the_way or (not visit.is_accepted and self._ranking.score(step) > _PROMISING):
            self._ranking.want(visit.read)
        if self.enrolment.is_turned_away(visit) or visit.code >= 400:
            return False
        self.answered.add((step.method, step.path))
        is_write = step.method != "GET" or bool(words_of(step) and visit.written)
        if is_write and visit.is_accepted and (visit.written or visit.has_changed_session):
            is_kept = self._writes.take_in(visit, before, is_second=is_second)
            self._ranking.want(())
            return is_kept
        if step.method == "GET":
            self._read(visit, task)
        else:
            self._links.learn(visit, pages.Page())
        return False

    def _read(self, visit: Visit, task: Task) -> None:
        is_json = "json" in (visit.response.header("content-type") or "")
        page = pages.Page() if is_json else pages.parse(visit.response.body)
        self._links.learn(visit, page)
        moment, kept = self.world.player.now(), len(self.world.steps)
        if self._ranking.is_open_way(visit.step) and not visit.texts and (gate := self._links.redirect_of(visit)):
            self._pass_gate(gate, visit)
        for form in page.forms:
            if visit.step.path in self.enrolment.paths and any(one.kind == "password" for one in form.fields):
                continue
            for button, step in enumerate(forms.submissions(form, visit, self.world.table)):
                key = (self._frontier.shape_of(step), frozenset(one.name for one in form.fields), button, step.actor)
                is_known_way = self._ranking.is_known_way(step)
                is_hopeless = ends_session(step.path) or (self._ranking.score(step) < _HOPELESS and not is_known_way)
                if step.method == "GET":
                    self._frontier.add(replace(step, actor=USER), bonus=1)
                elif self._is_worth_sending(key) and not is_hopeless and not self._is_done():
                    # An earlier form may have been kept, and this page with it.
                    start = moment if len(self.world.steps) == kept else self.world.moment
                    sent = self._submit(step, form, visit, start)
                    is_kept = self._take_in(sent, [visit.step], task)
                    if is_kept:
                        self._make_another(sent, form, visit, task)
                    self._follow_mail(sent, [visit.step], task)
                    self._sent[key] = None if is_kept else len(self.world.steps)
                    if sent.is_accepted and (sent.written or sent.texts or not is_known_way):
                        self._sent[self._frontier.shape_of(step)] = self._sent[key]
                    # Its other buttons mostly do the same, and then go elsewhere.
                    if (sent.written or sent.refused) and not self._ranking.is_open_way(step):
                        break

    def _make_another(self, made: Visit, form: pages.Form, page: Visit, task: Task) -> None:
        """A line may need two things of a kind, such as a parent and its child, or an option that is off at first."""
        leads = (lead for goal in self._goals if not goal.is_settled for lead in goal.best()[:1])
        if any(one.distance < SAME_FILE and self.world.is_related(made.step, [one.sink_step]) for one in leads):
            step = next(forms.submissions(form, page, self.world.table))
            # An option that only an administrator can set is not the application as it is deployed.
            step = step if step.actor == ADMIN else forms.all_ticked(step, form)
            self._take_in(self._solve(forms.retyped(step, form), self.world.moment), [page.step], task, is_second=True)

    def _submit(self, step: Step, form: pages.Form, page: Visit, moment: Moment) -> Visit:
        """With every field filled, or else with only those that must be."""
        full = self._solve(forms.retyped(step, form), moment)
        if (full.is_accepted and (full.written or full.texts)) or any(one in asked.closed for one in full.refused):
            return full
        plain = self._solve(forms.only_required(step, form, page, self.world.table), moment)
        if plain.progress >= full.progress:
            return plain
        self.world.player.go_to(moment)
        return self._visitor.visit(full.step)

    def _pass_gate(self, gate: Step, stopped: Visit) -> None:
        """A page that sends everybody to one form may be waiting for that to be filled in."""
        world = self.world
        if str(gate) in self._gates:
            return
        self._gates.add(str(gate))
        world.return_to_kept()
        page = self._visitor.visit(gate)
        world.remember(page)
        moment = world.player.now()
        for form in (form for form in pages.parse(page.response.body).forms if form.method != "GET"):
            for step in forms.submissions(form, page, world.table, fills_all=False):
                sent, after = self._solve(step, moment), world.player.now()
                if sent.is_accepted and self._visitor.visit(stopped.step.again()).progress[0] > stopped.progress[0]:
                    world.player.go_to(after)
                    world.keep(replace(one, is_setup=one.actor == ADMIN) for one in (gate, sent.step))
                    self._frontier.start_afresh()
                    return
