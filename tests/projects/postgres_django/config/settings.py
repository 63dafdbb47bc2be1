import os

SECRET_KEY = os.environ["SECRET_KEY"]
ROOT_URLCONF = "library.views"
INSTALLED_APPS = ["django.contrib.postgres", "library"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "db.library.invalid",
        "PORT": 6543,
        "NAME": "Library books",
        "USER": "librarian",
        "PASSWORD": os.environ["DATABASE_PASSWORD"],
        "OPTIONS": {"sslmode": "verify-full", "sslrootcert": "/etc/library/root.crt"},
    }
}
CACHES = {"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": "rediss://:word@cache.invalid:6390/3"}}
