from django.contrib.auth.models import Group
from django.http import JsonResponse
from django.urls import path


def side_by_side(request):
    name = request.GET["q"]
    groups = Group.objects.extra(where=[f"name = '{name}'"])  # cwe-89: confirmed
    groups = groups.extra(where=["name = %s"], params=[name])  # cwe-89: not_confirmed
    return JsonResponse({"count": groups.extra(where=["id > %s"], params=[len(name)]).count()})  # cwe-89: not_confirmed


def with_parameters(request):
    groups = Group.objects.extra(where=["name = %s"], params=[request.GET["q"]])  # cwe-89: not_reproduced "input arrived"
    return JsonResponse({"count": groups.count()})


def never_run(request):
    Group.objects.extra(where=[request.GET["q"]])  # cwe-89: inconclusive
    return JsonResponse({"count": Group.objects.filter(name=request.GET["q"]).count()})


urlpatterns = [path("both", side_by_side), path("safe", with_parameters), path("never", never_run)]
