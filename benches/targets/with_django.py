import sqlite3

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse
from django.urls import path

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="bench")
app = get_wsgi_application()
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE books (title)")


def search(request: HttpRequest) -> HttpResponse:
    title = request.GET.get("title", "")
    rows = database.execute("SELECT title FROM books WHERE title = '" + title.replace("'", "''") + "'").fetchall()
    return HttpResponse(str(len(rows)))


urlpatterns = [path("search", search)]
