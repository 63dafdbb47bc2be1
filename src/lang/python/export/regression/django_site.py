"""Django, on a temporary database with the project's migrations applied."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import Any

from .guard import is_within, scratch
from .scenario import NAMES, PASSWORD, Site

PLAIN_STATIC_FILES = "django.contrib.staticfiles.storage.StaticFilesStorage"


class DjangoSite(Site):
    @staticmethod
    def install() -> None:
        django: Any = importlib.import_module("django")
        conf = importlib.import_module("django.conf")
        load_settings, setup = conf.Settings.__init__, django.setup
        migrated = Path(scratch(), "migrated")

        def load_for_a_test(settings: Any, module: str) -> None:
            load_settings(settings, module)
            without_servers(settings)

        def setup_and_migrate(*given: Any, **options: Any) -> None:
            setup(*given, **options)
            if not migrated.exists():
                migrated.touch()
                management = importlib.import_module("django.core.management")
                for alias in conf.settings.DATABASES:
                    management.call_command("migrate", database=alias, run_syncdb=True, interactive=False, verbosity=0)

        conf.Settings.__init__, django.setup = load_for_a_test, setup_and_migrate

    @property
    def csrf_cookie(self) -> str:
        return str(importlib.import_module("django.conf").settings.CSRF_COOKIE_NAME)

    def rest(self) -> None:
        importlib.import_module("django.db").connections.close_all()

    def account(self, actor: str) -> Any:
        model, name = importlib.import_module("django.contrib.auth").get_user_model(), NAMES[actor]
        address = f"{name}@mail.invalid"
        login = {model.USERNAME_FIELD: address if "mail" in model.USERNAME_FIELD else name}
        user = model._default_manager.filter(**login).first() or model(**login)
        setattr(user, model.get_email_field_name(), address)
        for field in model._meta.fields:
            if field.name == "is_active" or (actor == "admin" and field.name in ("is_staff", "is_superuser")):
                setattr(user, field.name, True)
        user.set_password(PASSWORD)
        user.save()
        return user

    def session(self, actor: str) -> None:
        user, client = self.account(actor), importlib.import_module("django.test").Client()
        client.force_login(user)
        browser, apps = self.browsers[actor], importlib.import_module("django.apps").apps
        browser.cookies.update({name: cookie.value for name, cookie in client.cookies.items()})
        if apps.is_installed("rest_framework.authtoken"):
            token, _ = apps.get_model("authtoken", "Token").objects.get_or_create(user=user)
            browser.headers["Authorization"] = f"Token {token.key}"
        elif "simplejwt" in str(getattr(importlib.import_module("django.conf").settings, "REST_FRAMEWORK", "")):
            tokens = importlib.import_module("rest_framework_simplejwt.tokens")
            browser.headers["Authorization"] = f"Bearer {tokens.AccessToken.for_user(user)}"


def without_servers(settings: Any) -> None:
    """As a project's own test settings would be."""
    for alias, database in settings.DATABASES.items():
        path = os.path.abspath(str(database.get("NAME")))
        is_sqlite = str(database.get("ENGINE")).endswith("sqlite3") and "memory" not in str(database.get("NAME"))
        if not (is_sqlite and is_within(path, scratch()) and os.path.isdir(os.path.dirname(path))):
            path = os.path.join(scratch(), f"{alias}.sqlite3")
            settings.DATABASES[alias] = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    in_memory = "django.core.cache.backends.locmem.LocMemCache"
    settings.CACHES = {alias: {"BACKEND": in_memory, "LOCATION": alias} for alias in settings.CACHES}
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "localhost"]
    settings.SECRET_KEY = getattr(settings, "SECRET_KEY", None) or PASSWORD
    settings.DEBUG = False
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    if hasattr(settings, "MAILERS"):
        settings.MAILERS = {alias: {"BACKEND": settings.EMAIL_BACKEND} for alias in settings.MAILERS}
    # A manifest of static files exists only after a build.
    if hasattr(settings, "STORAGES"):
        settings.STORAGES = {**settings.STORAGES, "staticfiles": {"BACKEND": PLAIN_STATIC_FILES}}
    else:
        settings.STATICFILES_STORAGE = PLAIN_STATIC_FILES
    settings.COMPRESS_ENABLED, settings.COMPRESS_PRECOMPILERS = False, ()
