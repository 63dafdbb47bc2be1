"""Stands in for the workers of task queues. Each task runs by its library's own worker code, after its request."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import with_celery, with_huey, with_others, with_rq
from .worker import assumptions, begin

__all__ = ["PATCHES", "assumptions", "begin"]

# Each is applied when its module is imported.
PATCHES: tuple[tuple[str, Callable[[Any], None]], ...] = (
    ("celery.app.base", with_celery.patch_application),
    ("celery.app.control", with_celery.patch_control),
    ("celery.result", with_celery.patch_results),
    ("rq.queue", with_rq.patch_queue),
    ("rq.job", with_rq.patch_job),
    ("huey.api", with_huey.patch),
    ("dramatiq.actor", with_others.patch_dramatiq),
    ("django_q.tasks", with_others.patch_django_q),
)
