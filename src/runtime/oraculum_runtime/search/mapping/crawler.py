"""Follows links, submits forms and calls routes, keeping what adds to the application, until each goal has been run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...core.scenario import ADMIN, ANONYMOUS, ROWS, USER, Step
from ...drivers import asked, pages
from ...drivers.player import PLANTED, Moment
from ...drivers.route_table import ends_session
from ...drivers.scenario_entry import words_of
from ..coverage import SAME_FILE
from . import forms
from .enrolment import Enrolment
from .goals import Goal, Lead
from .ranking import RIGHTS, Ranking
from .solver import Solver
from .visits import Visit
from .world import World

# Of the time, after which rows are planted if a goal has still not run.
_SHARE_BEFORE_ROWS = 0.45
# For guessing values on routes that only happen to come near a goal, as all do to one in middleware.
_SHARE_FOR_SEARCHING = 0.25
_MAX_ATTEMPTS = 4
_MAX_SWEEPS = 2
_MAX_PER_ROUTE = 3
_MAX_REVISITS = 6
_PROMISING = 3.0


@dataclass(eq=False)
class Task:
    """A request to try. A page's forms are submitted with it."""

    step: Step
    bonus: float = 0.0
    attempts: int = 0
    last: Visit | None = None
    # Whether something that it made is kept.
    has_made: bool = False
    # The tables that it and its forms have read.
    read: set[str] = field(default_factory=set)
    nearest: dict[Goal, int] = field(default_factory=dict)


class Crawler:
    def __init__(self, world: World, ranking: Ranking, seconds: float) -> None:
        self.world, self._ranking, self._seconds = world, ranking, seconds
        self._visitor, self._goals = world.visitor, world.visitor.goals
        self._tasks: dict[object, Task] = {}
        self._pending: dict[Task, None] = {}
        # The forms and routes that have been sent: whether each made something, and in which world.
        self._sent: dict[object, tuple[bool, int]] = {}
        # The routes that have answered somebody.
        self.answered: set[tuple[str, str]] = set()
        self._made = 0
        self._front: dict[str, tuple[int, bool]] = {}
        self._gates: set[str] = set()
        self._searched: set[str] = set()
        self._seconds_searched = 0.0
        self._has_planted = self._was_refused = False
        for route in world.table.routes:
            for method in route.methods:
                self.add(Step(USER, method, route.path))
        for method, path in (endpoint for goal in self._goals for endpoint in goal.routes):
            self.add(Step(USER, method, path))
        self.add(Step(USER, "GET", "/"), bonus=10)
        likely = sorted(
            (task.step for task in self._pending if task.step.method == "GET" or self._is_known_way(task.step)),
            key=ranking.score,
            reverse=True,
        )
        plain = [step for step in likely if "<" not in step.path]
        spread = [*likely[:4], *plain[:4], *plain[4 :: max(1, len(plain) // 8)]]
        self.enrolment = Enrolment(world, list({str(step): replace(step, actor=ANONYMOUS) for step in spread}.values()))

    @property
    def untried(self) -> int:
        return sum(task.attempts == 0 for task in self._pending)

    @property
    def answered_pages(self) -> list[Step]:
        """The requests that only read, and have been answered, without the parameters that were guessed for them."""
        found = []
        for task in self._tasks.values():
            if task.last and task.step.method == "GET" and task.last.code < 300:
                sent = task.last.step
                own = {where: one for where, one in sent.values.items() if where.kind == "path"}
                found.append(replace(sent, values={**task.step.values, **own}))
        return found

    def _is_known_way(self, step: Step) -> bool:
        return any((step.method, step.path) in goal.routes for goal in self._goals)

    def add(self, step: Step, bonus: float = 0.0) -> None:
        named = sorted(where.name for where in (*step.values, *step.taken) if where.kind == "query")
        shape = step.method, re.sub(r"\d+", "0", step.path)
        key = (*shape, *named, bool(step.values or step.taken))
        if key not in self._tasks and not ends_session(step.path):
            alike = sum(other[:2] == shape for other in self._tasks if isinstance(other, tuple)) if named else 0
            if alike < _MAX_PER_ROUTE + 2 * self._is_known_way(step):
                self._tasks[key] = Task(step, bonus - alike)
                self._pending[self._tasks[key]] = None

    def run(self) -> None:
        self.enrolment.has_session(USER)
        sweeps, made_at_sweep = 0, 0
        while not self._is_done():
            is_late = self._visitor.seconds >= self._seconds * _SHARE_BEFORE_ROWS
            is_swept = not self._pending and (self._made == made_at_sweep or sweeps == _MAX_SWEEPS)
            if (is_late or is_swept) and not self._has_planted:
                self._plant_rows()
            elif self._pending:
                task = max(self._pending, key=lambda one: self._ranking.score(one.step) + one.bonus - 2 * one.attempts)
                del self._pending[task]
                self._carry_out(task)
            elif is_swept:
                break
            else:
                sweeps, made_at_sweep = sweeps + 1, self._made
                self._queue_again([task for task in self._tasks.values() if not task.has_made])

    def _is_done(self) -> bool:
        self._ranking.note_settled()
        has_ways_left = any(task.attempts == 0 and self._is_known_way(task.step) for task in self._pending)
        return self._visitor.seconds >= self._seconds or not (
            has_ways_left or any(not goal.is_settled for goal in self._goals)
        )

    def _queue_again(self, tasks: Sequence[Task]) -> None:
        self._pending.update(dict.fromkeys(task for task in tasks if task.attempts < _MAX_ATTEMPTS))

    def _plant_rows(self) -> None:
        self._has_planted = True
        if all(goal.is_reached for goal in self._goals):
            return
        self.world.return_to_kept()
        step = Step(USER if self.enrolment.has_session(USER) else ANONYMOUS, ROWS, PLANTED)
        if self._visitor.visit(step).written:
            self.world.keep([step])
            self._ranking.want(())
            self._made += 1
            for task in self._tasks.values():
                task.attempts = min(task.attempts, 1)
            self._queue_again([task for task in self._tasks.values() if not task.has_made])

    def _carry_out(self, task: Task) -> None:
        task.attempts += 1
        step = task.step
        if step.path in self.enrolment.paths and not self._is_known_way(step):
            return
        # Its form is the better guide, if it has one.
        page = self._tasks.get(("GET", re.sub(r"\d+", "0", step.path), False))
        if step.method == "POST" and page in self._pending:
            assert page is not None
            del self._pending[page]
            self._carry_out(page)
        if step.method != "GET" and not self._is_worth_sending((step.method, step.path), is_form=False):
            return
        for actor in self._actors_for(task):
            visit = self._solve(replace(step, actor=actor).again(), self.world.moment)
            is_denied = self._is_denied(visit)
            if not is_denied or actor == ADMIN:
                task.step = replace(step, actor=actor) if not is_denied else step
            self._take_in(visit, [], task)
            if not is_denied:
                break

    def _actors_for(self, task: Task) -> Iterator[str]:
        """The least first. An administrator is made only when somebody has been turned away."""
        is_door = task.step.path in self.enrolment.paths
        if task.step.actor != ADMIN:
            yield USER if self.enrolment.has_session(USER) and not is_door else ANONYMOUS
        if not is_door and self.enrolment.has_session(ADMIN):
            yield ADMIN

    def _is_denied(self, visit: Visit) -> bool:
        if self.enrolment.is_turned_away(visit):
            return not visit.texts
        goals = [goal for goal in self._goals if (visit.step.method, visit.step.path) in goal.routes]
        is_missed = visit.code != 405 and any(not goal.is_reached and goal not in visit.texts for goal in goals)
        # A page that somebody may not see is often hidden, or sends them elsewhere.
        return is_missed or (visit.code in (302, 303, 404) and not visit.written and visit.step.method == "GET")

    def _solve(self, step: Step, moment: Moment) -> Visit:
        solver = Solver(self._visitor, self.world.resources, moment)
        started, has_time = self._visitor.seconds, self._seconds_searched < self._seconds * _SHARE_FOR_SEARCHING
        is_thorough = str(step) not in self._searched and (has_time or self._is_known_way(step))
        visit = solver.solve(step, self.enrolment.is_turned_away, is_thorough=is_thorough)
        # Once a goal's function has been searched with values, only new state can help.
        if visit.step.values.keys() - step.values.keys() and any(one < SAME_FILE for one in visit.distances.values()):
            self._searched.add(str(step))
            self._seconds_searched += self._visitor.seconds - started
        return visit

    def _is_worth_sending(self, key: object, *, is_form: bool) -> bool:
        """Once it has made something, or while nothing has changed since it last failed, it is not."""
        has_made, world = self._sent.get(key, (False, -1))
        return not has_made and (world != self._made or (not is_form and world < 0))

    def _take_in(self, visit: Visit, before: list[Step], task: Task, depth: int = 0) -> None:
        """For a visit that has just been made, after these steps."""
        world, step = self.world, visit.step
        improved = world.offer(visit, before)
        task.last, task.read = visit if depth == 0 else task.last, task.read | visit.read
        for goal, distance in visit.distances.items():
            task.nearest[goal] = min(distance, task.nearest.get(goal, distance))
        is_on_the_way = self._is_known_way(step) or any(one <= SAME_FILE for one in visit.distances.values())
        if is_on_the_way or (not visit.is_accepted and self._ranking.score(step) > _PROMISING):
            self._ranking.want(visit.read)
        if self.enrolment.is_turned_away(visit):
            return
        if visit.code < 400:
            self.answered.add((step.method, step.path))
        is_write = step.method != "GET" or (bool(words_of(step)) and bool(visit.written))
        if is_write and visit.is_accepted and (visit.written or visit.has_changed_session):
            self._after_write(visit, before, task, improved)
        elif step.method == "GET" and visit.code < 400:
            self._read(visit, before, task, depth)
        elif visit.code < 400:
            self._learn(visit, pages.Page())

    def _learn(self, visit: Visit, page: pages.Page) -> list[Step]:
        """Notes what the reply shows. Gives where it redirects to."""
        world = self.world
        world.remember(visit)
        location = visit.response.header("location")
        bonus = 3.0 * any(distance <= SAME_FILE for distance in visit.distances.values())
        following = []
        for link in [*filter(None, [location]), *page.links, *world.resources.learn_json(visit)]:
            # Another site's address may carry a value that comes back, as with OAuth.
            if step := forms.step_to(link, "GET", visit, world.table, any_host=link == location):
                world.resources.learn_address(step.path, step.values, visit)
            if step and forms.step_to(link, "GET", visit, world.table):
                if link == location:
                    following.append(forms.bound(step, visit))
                if self._is_new(step):
                    self.add(replace(forms.bound(step, visit), actor=USER), bonus + 1)
        return following

    def _is_new(self, step: Step) -> bool:
        named = sorted(where.name for where in step.values if where.kind == "query")
        return (step.method, re.sub(r"\d+", "0", step.path), *named, bool(step.values)) not in self._tasks

    def _read(self, visit: Visit, before: list[Step], task: Task, depth: int) -> None:
        page = (
            pages.parse(visit.response.body)
            if "json" not in (visit.response.header("content-type") or "")
            else pages.Page()
        )
        following = self._learn(visit, page)
        self._offer_as_reader(visit, before)
        moment, world_size = self.world.player.now(), len(self.world.steps)
        before = [*before, visit.step]
        # A page that sends everybody to one form is waiting for that to be filled in.
        if following and self._is_known_way(visit.step) and not visit.texts and depth == 0:
            self._pass_gate(following[0], task)
            return
        for form in page.forms if depth <= 1 else ():
            if any(one.kind == "password" for one in form.fields) and visit.step.path in self.enrolment.paths:
                continue
            for number, step in enumerate(forms.submissions(form, visit, self.world.table)):
                names = tuple(sorted(one.name for one in form.fields))
                key = (step.method, re.sub(r"\d+", "0", step.path), names, number, step.actor)
                if step.method == "GET":
                    self.add(replace(step, actor=USER), 1)
                elif not ends_session(step.path) and self._is_worth_sending(key, is_form=True) and not self._is_done():
                    if len(self.world.steps) != world_size:
                        # An earlier form has been kept, with this page.
                        moment = self.world.moment
                    self._submit(step, form, visit, moment, before, task, key)
                    # Its other buttons mostly do the same, and then go elsewhere.
                    if not self._is_known_way(step) and (self._sent.get(key, (False,))[0] or self._was_refused):
                        break

    def _submit(
        self, step: Step, form: pages.Form, page: Visit, moment: Moment, before: list[Step], task: Task, key: object
    ) -> None:
        made = self._made
        if self._ranking.score(step) < -4 and not self._is_known_way(step):
            return
        sent = self._solve(forms.retyped(step, form), moment)
        if not any(where in asked.closed for where in sent.refused) and not (
            sent.is_accepted and (sent.written or sent.texts)
        ):
            plain = next(forms.submissions(form, page, self.world.table, fills_all=False))
            buttons = {
                where: value
                for where, value in step.values.items()
                if where not in plain.values
                and any(one.kind == "submit" and one.name == where.name for one in form.fields)
            }
            other = self._solve(replace(plain, values={**plain.values, **buttons}), moment)
            if other.progress < sent.progress:
                self.world.player.go_to(moment)
                other = self._visitor.visit(sent.step)
            sent = other
        self._was_refused = bool(sent.refused or sent.written)
        self._take_in(sent, before, task, depth=2)
        self._sent[key] = (self._made != made, self._made)
        if (
            sent.is_accepted
            and not self.enrolment.is_turned_away(sent)
            and (sent.written or sent.texts or not self._is_known_way(step))
        ):
            self._sent[step.method, step.path] = self._sent[key]

    def _after_write(self, visit: Visit, before: list[Step], task: Task, improved: list[Goal]) -> None:
        world, step = self.world, visit.step
        after, steps = world.player.now(), [*before, step]
        world.remember(visit)
        # A wizard keeps its answers in the session.
        is_additive = visit.has_added or (not visit.written and bool(words_of(step)) and step.actor != ADMIN)
        # With a right that an administrator has given, a user would no longer be an ordinary one.
        is_additive &= step.actor != ADMIN or not any(map(RIGHTS.search, visit.written))
        is_kept = (
            is_additive
            and step.path not in self.enrolment.paths
            and not self._sent.get((step.method, step.path, step.actor), (False,))[0]
            and self._is_sound(step.actor, after)
        )
        self._sent[step.method, step.path] = (is_kept, self._made + is_kept)
        if is_kept:
            world.player.go_to(after)
            world.keep(steps)
            self._sent[step.method, step.path, step.actor] = (True, 0)
            self._made += 1
            task.has_made = task.step.method != "GET"
            world.resources.learn_made(visit)
            self._ranking.want(())
            following = self._learn(
                visit, pages.parse(visit.response.body[:200_000]) if visit.code == 200 else pages.Page()
            )
        else:
            target = forms.step_to(visit.response.header("location") or "", "GET", visit, world.table)
            following = [forms.bound(target, visit)] if target and visit.response.header("location") else []
        shown = (
            [one for one in following if not ends_session(one.path)] if is_kept or visit.texts or words_of(step) else []
        )
        self._look_again(visit, after, steps, shown, task, is_kept=is_kept)
        if is_kept:
            related = [
                one for one in self._tasks.values() if one.last and not one.has_made and self._may_see(one, visit)
            ]
            self._queue_again([one for one in related if one.last and (one.nearest or one.read & set(visit.written))])

    def _is_sound(self, actor: str, moment: Moment) -> bool:
        """Whether the front page still answers as it did, since a write may break the site or end the session."""
        if actor not in self._front:
            self.world.return_to_kept()
            self._front[actor] = self._front_page(actor)
        self.world.player.go_to(moment)
        code, is_turned_away = self._front_page(actor)
        return (code < 500 or self._front[actor][0] >= 500) and is_turned_away <= self._front[actor][1]

    def _front_page(self, actor: str) -> tuple[int, bool]:
        visit = self._visitor.visit(Step(actor, "GET", "/"))
        return visit.code, self.enrolment.is_turned_away(visit)

    @staticmethod
    def _may_see(task: Task, write: Visit) -> bool:
        """Only SQL shows what a request reads."""
        is_in_tables = bool(write.written) and not any(name.startswith("(") for name in write.written)
        return not is_in_tables or bool(task.read & set(write.written))

    def _look_again(
        self, write: Visit, moment: Moment, steps: list[Step], shown: list[Step], task: Task, *, is_kept: bool
    ) -> None:
        """Sees whether what was written comes to a goal: on the page that follows it, or by a known way."""
        leads = [
            lead.sink_step
            for goal in self._goals
            if not goal.is_settled and words_of(write.step)
            for lead in goal.best()[:2]
            if lead.distance < SAME_FILE or not goal.places[0][0].endswith(".py")
        ]
        known = {str(one.last.step): one for one in self._tasks.values() if one.last}
        leads = [
            one
            for one in leads
            if str(one) != str(write.step) and (str(one) not in known or self._may_see(known[str(one)], write))
        ]
        for step in [*shown, *list({str(one): one.again() for one in leads}.values())[:_MAX_REVISITS]]:
            self.world.player.go_to(moment)
            visit = self._visitor.visit(step)
            # What an administrator sets, such as a switch, is not the application as it is deployed.
            if (
                is_kept
                or write.step.actor != ADMIN
                or any(word in text for word in words_of(write.step) for text in visit.texts.values())
            ):
                self.world.offer(visit, steps)
                self._offer_as_reader(visit, steps)
            if is_kept and step in shown and visit.code < 400:
                self._learn(visit, pages.parse(visit.response.body))
                self.add(replace(step, actor=USER), 2)

    def _offer_as_reader(self, visit: Visit, before: list[Step]) -> None:
        """The flagged line may only store the text, which this page shows."""
        for goal in (goal for goal in self._goals if goal.needs_victim and goal not in visit.texts):
            for lead in list(goal.leads.values()):
                is_shown = lead.sink_step in lead.sources and any(
                    word in visit.response.body for word in words_of(lead.sink_step)
                )
                if is_shown and lead.sink_step is lead.steps[-1]:
                    steps = self.world.trail([*before, visit.step])
                    if any(one.key == lead.sink_step.key for one in steps):
                        goal.offer(Lead(steps, lead.sink_step, 0, lead.sources))

    def _pass_gate(self, gate: Step, task: Task) -> None:
        world = self.world
        if str(gate) in self._gates:
            return
        self._gates.add(str(gate))
        world.return_to_kept()
        page = self._visitor.visit(gate)
        world.remember(page)
        moment = world.player.now()
        for form in pages.parse(page.response.body).forms:
            for step in forms.submissions(form, page, world.table, fills_all=False) if form.method != "GET" else ():
                sent = self._solve(step, moment)
                after = world.player.now()
                again = self._visitor.visit(task.last.step.again()) if task.last and sent.is_accepted else None
                if again and task.last and again.progress[0] > task.last.progress[0]:
                    world.player.go_to(after)
                    world.keep(replace(one, is_setup=one.actor == ADMIN) for one in (gate, sent.step))
                    self._made += 1
                    self._queue_again(list(self._tasks.values()))
                    return
