import os

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import AllowedHostsOriginValidator
from consumers import Count
from django.core.asgi import get_asgi_application
from django.urls import re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
pages = get_asgi_application()
sockets = AllowedHostsOriginValidator(URLRouter([re_path(r"^live/(?P<room>\d+)/$", Count.as_asgi())]))
application = ProtocolTypeRouter({"http": pages, "websocket": sockets})
