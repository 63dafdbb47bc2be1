import django_rq
from django.contrib.auth.models import Group
from django.db import transaction
from django.http import HttpResponse
from django.urls import path

from . import tasks


def add(request):
    group = Group.objects.create(name=request.GET["q"])
    tasks.by_celery.delay_on_commit(group.pk)
    django_rq.enqueue(tasks.by_rq, group.pk)
    tasks.by_huey(group.pk)
    return HttpResponse()


def preview(request):
    group = Group.objects.create(name=request.GET["q"])
    tasks.rolled_back.delay(group.pk)
    tasks.never_sent.delay_on_commit(group.name)
    transaction.set_rollback(True)
    return HttpResponse()


urlpatterns = [path("add", add), path("preview", preview)]
