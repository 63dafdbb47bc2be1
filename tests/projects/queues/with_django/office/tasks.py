import os

from celery import Celery
from django.contrib.auth.models import Group
from huey.contrib.djhuey import on_commit_task

celery = Celery("office", broker="amqp://office.invalid")


@celery.task
def by_celery(number):
    os.system(f"echo {Group.objects.get(pk=number).name}")  # cwe-78: proved "Celery's worker"


def by_rq(number):
    os.system(f"echo {Group.objects.get(pk=number).name}")  # cwe-78: proved "RQ's worker"


@on_commit_task()
def by_huey(number):
    os.system(f"echo {Group.objects.get(pk=number).name}")  # cwe-78: proved "huey's worker"


# An eager run would see the row before it is rolled back.
@celery.task
def rolled_back(number):
    os.system(f"echo {Group.objects.get(pk=number).name}")  # cwe-78: not_reached


@celery.task
def never_sent(name):
    os.system(f"echo {name}")  # cwe-78: not_reached
