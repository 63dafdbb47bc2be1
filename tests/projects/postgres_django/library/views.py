import os

from django.contrib.postgres.search import TrigramSimilarity
from django.core.cache import cache
from django.db import IntegrityError, connection
from django.http import HttpResponse, JsonResponse
from django.urls import path

from .models import Book, Shelf, Vote


def has_sea_stories():
    alike = Book.objects.annotate(likeness=TrigramSimilarity("title", "Moby Duck")).filter(likeness__gt=0.3)
    return alike.filter(tags__contains=["sea"]).exists()


def search(request):
    if not has_sea_stories():
        return HttpResponse(status=404)
    tag = request.GET.get("tag", "")
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT title FROM library_book WHERE '{tag}' = ANY(tags)")  # cwe-89: confirmed "private server"
        return JsonResponse({"titles": cursor.fetchall()})


def quoted_search(request):
    key = request.GET.get("key", "").replace("'", "''")
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT title FROM library_book WHERE details ->> '{key}' IS NULL")  # cwe-89: held
        return JsonResponse({"titles": cursor.fetchall()})


def label(request):
    shelf = Shelf.objects.create(label=request.GET.get("label", ""))
    shelf.refresh_from_db()
    os.system(f"print-label {shelf.label}")  # cwe-78: not_reproduced
    return HttpResponse()


def first_order(request):
    """Each call and each replay finds the database and the cache as they started."""
    book = Book.objects.create(title="ordered")
    if book.id == 2 and Book.objects.count() == 2 and cache.add("has-ordered", True):
        os.system(f"order {request.GET.get('title', '')}")  # cwe-78: confirmed "Redis is a private server"
    return HttpResponse()


def vote(request):
    if Vote.objects.filter(voter=7, book=1).exists():  # cwe-362: not_confirmed
        return HttpResponse("again", status=409)
    try:
        Vote.objects.create(voter=7, book=1)
    except IntegrityError:
        return HttpResponse("again", status=409)
    return HttpResponse("counted")


urlpatterns = [path(f"{view.__name__}/", view) for view in (search, quoted_search, label, first_order, vote)]
