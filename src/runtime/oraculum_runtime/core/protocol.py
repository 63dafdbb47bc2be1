"""Every message between the binary and the runtime. Each is one line of JSON.

    to the server        it answers
    Serve                Ready or Blocked, and then takes tasks
    Survey               Surveyed
    Check                Started, once after each step

    task                 its worker answers, and then the server adds Ended
    Search               Checked, Progress, Nominated and Attempted, then Finished; or Blocked
    Observe              Observed or Blocked
    Map, FindCalls       Visiting and Visited for each request, then Mapped; or Blocked

    to the repeater      the server itself answers
    Send                 Attempted, then Examined; or Blocked
    Examine              Examined or Blocked

    to the judge         it answers
    Judge                Proven or Unproven

Keys are part of stored files and of the binary's own types, so they are never renamed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict, Union

# The three runs of a proof, in the order in which an oracle takes them.
Role = Literal["harmless", "control", "probe"]
ROLES: tuple[Role, ...] = ("harmless", "control", "probe")


# Parts of messages


class SiteData(TypedDict):
    file: str
    span: list[int]
    callee: str | None


class SinkData(TypedDict):
    sites: list[SiteData]
    argument: int | None
    keyword: str | None
    receiver: bool
    within: SiteData | None
    built_at: SiteData | None
    returns: str | None


class SlotData(TypedDict):
    kind: str
    name: str


class ValueData(TypedDict):
    slot: str
    name: str
    text: str
    encodings: list[str]


class TakenData(TypedDict):
    slot: str
    name: str
    step: int
    after: str
    until: str
    prefix: str
    literal: bool


class StepData(TypedDict):
    actor: str
    method: str
    path: str
    values: list[ValueData]
    taken: list[TakenData]
    keeps: list[TakenData]
    fresh: bool
    setup: bool


class _Route(TypedDict):
    kind: Literal["route"]
    method: str
    path: str
    app: str
    view: str | None


class RouteData(_Route, total=False):
    slots: list[SlotData]
    signed_in: bool
    # The method and path of an earlier request, which carries the input.
    before: list[str] | None
    # A scenario that ends at this route, and the number of the step that carries the input.
    steps: list[StepData]
    varied: int | None


class _Function(TypedDict):
    kind: Literal["function"]
    target: str
    slots: list[SlotData]


class FunctionData(_Function, total=False):
    # A scenario of calls that passes through the function.
    calls: list[str]


class _Tool(TypedDict):
    kind: Literal["tool"]
    target: str


class ToolData(_Tool, total=False):
    # The functions of the subcommands that lead to the sink.
    through: list[str]
    # The subcommands. Without them, the entry stands for each that the parser has.
    command: list[str] | None


class HandlerData(TypedDict):
    kind: Literal["handler"]
    target: str
    event: str


EntryData = Union[RouteData, FunctionData, ToolData, HandlerData]


class _Case(TypedDict):
    values: list[ValueData]
    plant_files: bool
    folders: list[str]


class CaseData(_Case, total=False):
    # `Case.preconditions`.
    helps: list[str]
    reading: list[ValueData]


class Frame(TypedDict):
    file: str
    line: int
    function: str


class Stop(TypedDict):
    """Where the run that came nearest to the sink ended."""

    file: str | None
    line: int | None
    status: int | None
    error: str | None
    # The line of the condition that sent the run there.
    check: int | None
    is_signed_in: bool


class Reply(TypedDict):
    status: int | None
    error: str | None


class SentData(TypedDict):
    """One of the analyst's requests. `drivers.request_text` reads its text."""

    actor: str
    text: str


class ExchangeData(TypedDict):
    actor: str
    # Its method and path. For a step that is no request, what was done.
    title: str
    request: str
    # Empty without a reply.
    status: str
    headers: list[tuple[str, str]]
    body: str
    # The request as the analyst would write it. None for one that only signs in or fetches a token.
    text: str | None
    # Its place among the analyst's own, counted from 1.
    number: int | None


class AttemptData(TypedDict):
    entry: str
    exchanges: list[ExchangeData]
    error: str | None
    traceback: str
    log: str
    reached: bool
    sink_values: list[str]
    # The slots whose text was at the sink.
    arrived_by: list[str]
    fired: bool
    stop: Stop | None
    # The lines that ran, by file.
    lines: dict[str, list[int]]
    notes: list[str]


# From the binary


class _Start(TypedDict):
    root: str
    scratch: str
    # Read by `services.packages`.
    packages: dict[str, Any]
    # The spec's environment, commands and login. Read by `drivers.start.preparation`.
    setup: dict[str, Any]
    # As `file.py:name`.
    application: str | None
    # A `drivers.start.launch.Launch`.
    launch: dict[str, Any] | None


class Serve(_Start):
    purpose: Literal["serve"]
    sites: list[SiteData]
    oracles: list[str]
    target: EntryData


class Survey(_Start):
    purpose: Literal["survey"]
    # Each a `drivers.start.references.Reference`.
    references: list[dict[str, Any]]


class Check(_Start):
    purpose: Literal["check"]
    references: list[dict[str, Any]]
    # Whether to keep the files that the launch's commands leave.
    saves: bool


class DeadEnd(TypedDict):
    """Where another finding's whole search stopped."""

    entries: list[str]
    stop: Stop
    # Those that it ran in the files of this search's sink.
    lines: dict[str, list[int]]


class Search(TypedDict):
    task: Literal["search"]
    # Its source.
    harness: str
    seconds: float
    # It may take this much longer while it makes progress.
    spare_seconds: float
    full_budget: bool
    seed: int
    # Signatures that must not be nominated again.
    known: list[str]
    # In hex.
    corpus: list[str]
    folder: str
    # In place of the harness's own.
    entries: list[EntryData] | None
    # Whether each input is first tried in a process that may die.
    is_careful: bool
    # From the map. With None, the search ends as `needs_map` where plain requests settle nothing.
    scenarios: list[EntryData] | None
    # The routes that never answered the crawl.
    unanswered: list[str] | None
    # Whether the value at the sink may come from what an earlier request stored.
    may_be_stored: bool
    # Whether scenarios of calls can be found for it.
    is_library: bool
    dead_ends: list[DeadEnd]


class GoalData(TypedDict):
    key: str
    sink: SinkData
    oracle: str
    entries: list[EntryData]
    # Whether the source shows that the value at the sink holds no input, or that it may hold stored input.
    is_constant: bool
    may_be_stored: bool
    # The requests that ran its file when the application was last mapped.
    hints: list[str]


class Map(TypedDict):
    task: Literal["map"]
    application: str
    # With none, it goes wherever it can.
    goals: list[GoalData]
    # Of processor time.
    seconds: float
    # Requests that have ended the process.
    avoided: list[str]
    # From the project's tests.
    proposals: list[list[StepData]]
    # After an edit, the requests that ran the changed files. No others are crawled.
    only: list[str] | None


# In place of a proposal's entry. The names of a class and its bases follow, and then the steps that make one.
AN_OBJECT = "object"


class FindCalls(TypedDict):
    task: Literal["find_calls"]
    goal: GoalData
    strategy: str
    seconds: float
    avoided: list[str]
    # From the project's tests and examples. Each is an entry, or blank, and then the statements that pass through it.
    proposals: list[list[str]]


class Observe(TypedDict):
    task: Literal["observe"]
    entry: EntryData
    sink: SinkData
    oracle: str
    strategy: str
    input: CaseData


class Send(TypedDict):
    task: Literal["send"]
    application: str
    requests: list[SentData]
    sink: SinkData
    oracle: str
    strategy: str


class Examine(TypedDict):
    """Takes the oracle's examination of the last send one run further."""

    task: Literal["examine"]


class Judge(TypedDict):
    root: str
    scratch: str
    oracle: str
    strategy: str
    inputs: dict[Role, CaseData]
    observations: dict[Role, str]


Start = Union[Serve, Survey, Check]
Task = Union[Search, Observe, Map, FindCalls]


# To the binary


class Ready(TypedDict):
    event: Literal["ready"]
    can_fork: bool
    dependencies: dict[str, str]


class Surveyed(TypedDict):
    event: Literal["surveyed"]
    launches: list[dict[str, Any]]
    problems: list[str]


class _Started(TypedDict):
    event: Literal["started"]
    launch: dict[str, Any]
    health: Literal["failed", "loaded", "up", "sound"]


class Started(_Started, total=False):
    is_final: bool
    packages: dict[str, str]
    subcommand: list[str]
    routes: list[str]
    serves: list[str]
    assumptions: list[str]
    answers: list[dict[str, Any]]
    # From `drivers.start.repairs.diagnose`.
    failure: dict[str, Any]


class Blocked(TypedDict):
    event: Literal["blocked"]
    reason: str


class Checked(TypedDict):
    """The harness has passed its checks."""

    event: Literal["checked"]
    reached: bool


class _Progress(TypedDict):
    event: Literal["progress"]
    step: str
    executions: int
    seconds: float
    edges: int
    corpus: int
    reached: bool
    captured: bool
    arrived_by: list[str]
    probes: int
    stop: Stop | None


class Progress(_Progress, total=False):
    # The lines that ran, by file. Only the last report has them.
    lines: dict[str, list[int]]


class Nominated(TypedDict):
    event: Literal["nominated"]
    signature: str
    entry: EntryData
    inputs: dict[Role, CaseData]
    needs_new_import: bool
    # To replay if that fails. The search cannot undo all that a step leaves in memory, so it may have dropped too many.
    longer: EntryData | None


class Finished(TypedDict):
    event: Literal["finished"]
    why: str
    corpus: list[str]
    # The lines that ran, by file, with those of probes.
    lines: dict[str, list[int]]
    # Those that it varied.
    entries: list[str]
    # Which of the task's dead ends it came to.
    dead_end: int | None
    # What the search left untried, each as a clause.
    gaps: list[str]
    # Every text that the sink was given, unless there were many.
    sink_texts: list[str] | None
    # Lines that raised an error whenever they ran.
    failing_lines: list[tuple[str, int]]
    borrowed_seconds: float


class Observed(TypedDict):
    event: Literal["observed"]
    # As text, since it may not be valid Unicode and the binary only passes it on to the judge.
    observation: str
    reached: bool
    seconds: float


class Attempted(TypedDict):
    event: Literal["attempted"]
    attempt: AttemptData


class Examined(TypedDict):
    event: Literal["examined"]
    # What the oracle says of the requests as they were sent, if it fires. That is no verdict.
    violation: str | None
    is_over: bool


class Visiting(TypedDict):
    event: Literal["visiting"]
    request: str
    count: int


class Visited(TypedDict):
    event: Literal["visited"]
    # For the crawl's log.
    line: str


class Found(TypedDict):
    # The best first.
    scenarios: Sequence[EntryData]
    # Those that they ran.
    files: list[str]
    lines: dict[str, list[int]]
    is_reached: bool
    # Whether more crawling could add little.
    is_settled: bool


class Mapped(TypedDict):
    event: Literal["mapped"]
    goals: dict[str, Found]
    # For each file and line, the first request that ran it. A template's line is 0.
    lines: dict[str, dict[str, str]]
    requests: int
    unanswered: list[str]
    # For each actor that was tried, the steps that sign it in. None if it got no account.
    actors: dict[str, list[str] | None]


class Ended(TypedDict):
    event: Literal["ended"]
    # Negative for a signal.
    code: int
    # Whether the worker hung, and whether it left processes behind.
    is_silent: bool
    has_strays: bool


class TaskStep(TypedDict):
    """A worker's run of a queued task."""

    # The number of the step that it follows, from 1.
    after: int
    text: str


class Proven(TypedDict):
    event: Literal["proven"]
    summary: str
    evidence: str
    slot: str
    probe: str
    request: str
    sink_value: str
    harmless_value: str
    # The range of characters in `sink_value` that the input changed.
    injected: tuple[int, int]
    trace: list[Frame]
    assumptions: list[str]
    harmless_reply: Reply
    access: str | None
    # Whether the argument is itself what the sink opens or runs.
    is_chosen_by_caller: bool
    tasks: list[TaskStep]


class Unproven(TypedDict):
    event: Literal["unproven"]
    reason: str


Event = Union[
    Ready,
    Surveyed,
    Started,
    Blocked,
    Checked,
    Progress,
    Nominated,
    Finished,
    Observed,
    Attempted,
    Examined,
    Visiting,
    Visited,
    Mapped,
    Ended,
    Proven,
    Unproven,
]
Emit = Callable[[Event], None]

# What the server passes on from a worker, which runs untrusted code.
EVENTS_OF_TASK = {
    "search": ("checked", "progress", "nominated", "attempted", "finished", "blocked"),
    "observe": ("observed", "blocked"),
    "find_calls": ("visiting", "visited", "mapped", "blocked"),
    "map": ("visiting", "visited", "mapped", "blocked"),
}
LAST_EVENTS = ("finished", "observed", "mapped", "blocked")
