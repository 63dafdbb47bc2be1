import os

from django.contrib.auth.decorators import login_required, user_passes_test
from django.db import connection
from django.http import HttpResponse
from django.shortcuts import render
from django.views import View
from rest_framework.decorators import api_view
from rest_framework.response import Response

from .models import Note


def index(request):
    return render(request, "index.html", {"notes": Note.objects.all()})


class Add(View):
    def post(self, request):
        Note.objects.create(title=request.POST["title"], body=request.POST["body"])
        return HttpResponse()


def find(request, year):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id FROM notes_note WHERE title = '{request.GET['title']}'")  # cwe-89: confirmed "SQLite stands in"
    return HttpResponse()


@login_required
def export(request):
    return HttpResponse(os.system("echo " + request.POST["name"]))  # cwe-78: confirmed "ordinary account"


@user_passes_test(lambda user: user.is_superuser)
def purge(request):
    return HttpResponse(os.system("echo " + request.GET["name"]))  # cwe-78: proved "an administrator's account"


@api_view(["POST"])
def api(request):
    return Response(os.system("echo " + request.data["name"]))  # cwe-78: confirmed
