import os

from django.http import HttpResponse
from django.urls import path
from django_q.tasks import async_task


def convert(name):
    os.system(f"echo {name}")  # cwe-78: confirmed "Django Q's workers"


def start(request):
    return HttpResponse(async_task("urls.convert", request.GET["q"]))


urlpatterns = [path("start", start)]
