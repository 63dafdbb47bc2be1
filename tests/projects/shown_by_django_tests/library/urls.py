"""No page makes a shelf, and only the tests know what a valid one holds."""

from django.contrib.auth.decorators import login_required, permission_required
from django.db import connection
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from .models import Shelf, SiteSetting


def shelf_of(request, slug):
    shelf = get_object_or_404(Shelf, slug=slug, keeper=request.user)
    if len(shelf.layout["rows"]) != shelf.layout["height"]:
        raise Http404
    return shelf


@login_required
def search(request, slug):
    shelf_of(request, slug)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id FROM library_shelf WHERE slug = '{request.GET['title']}'")  # cwe-89: proved "an ordinary account"
    return HttpResponse()


@permission_required("library.change_shelf")
def audit(request, slug):
    shelf_of(request, slug)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id FROM library_shelf WHERE slug = '{request.GET['title']}'")  # cwe-89: proved "an administrator's account"
    return HttpResponse()


@login_required
def raw(request, slug):
    shelf_of(request, slug)
    get_object_or_404(SiteSetting, allows_raw_queries=True)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id FROM library_shelf WHERE slug = '{request.GET['title']}'")  # cwe-89: not_reached
    return HttpResponse()


urlpatterns = [
    path("", lambda request: HttpResponse("library")),
    path("shelves/<slug:slug>/search", search, name="shelf-search"),
    path("shelves/<slug:slug>/audit", audit, name="shelf-audit"),
    path("shelves/<slug:slug>/raw", raw, name="shelf-raw"),
]
