"""No page makes a box, and the query that finds one needs PostgreSQL."""

import subprocess

from django.contrib.auth.decorators import login_required
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from .models import Box


def box_of(slug, **more):
    return get_object_or_404(Box, slug=slug, labels__contains=["sorted"], labels__len=F("count"), **more)


@login_required
def search(request, slug):
    box_of(slug, keeper=request.user)
    return HttpResponse(subprocess.getoutput("echo " + request.GET["title"]))  # cwe-78: proved "test_search makes, in archive_box"


def label(request, slug):
    box_of(slug)
    return HttpResponse(subprocess.getoutput("echo " + request.GET["title"]))  # cwe-78: proved "makes, in archive_box"


urlpatterns = [
    path("", lambda request: HttpResponse("archive")),
    path("boxes/<slug:slug>/search", search, name="box-search"),
    path("boxes/<slug:slug>/label", label, name="box-label"),
]
