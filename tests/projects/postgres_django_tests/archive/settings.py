SECRET_KEY = "only for this test project"
ROOT_URLCONF = "archive.urls"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "archive"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "HOST": "db.invalid", "NAME": "archive", "USER": "clerk"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
