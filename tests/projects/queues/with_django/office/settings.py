SECRET_KEY = "test"
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "office.urls"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django_rq", "huey.contrib.djhuey", "office"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "office.sqlite3", "ATOMIC_REQUESTS": True}}
RQ_QUEUES = {"default": {"HOST": "office.invalid", "PORT": 6379, "DB": 0}}
HUEY = {"name": "office", "immediate": False, "connection": {"host": "office.invalid"}}
