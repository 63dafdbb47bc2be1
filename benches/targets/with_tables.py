"""A Django application of 100 tables on PostgreSQL."""

from __future__ import annotations

from typing import Any

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

DATABASE = {"ENGINE": "django.db.backends.postgresql", "HOST": "db.invalid", "NAME": "shop", "USER": "shop"}
settings.configure(ROOT_URLCONF=__name__, SECRET_KEY="key", DATABASES={"default": DATABASE}, INSTALLED_APPS=["shop"])
django.setup()


def count(request: Any) -> Any:
    return HttpResponse(django.apps.apps.get_model("shop", "t99").objects.count())


urlpatterns = [path("", count)]
application = get_wsgi_application()
