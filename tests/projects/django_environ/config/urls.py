import subprocess

from django.http import HttpResponseRedirect, JsonResponse
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme


def count(request):
    return JsonResponse({"n": subprocess.getoutput("wc -l " + request.GET["name"])})  # py/command-line-injection: confirmed

def back(request):
    to = request.GET.get("next", "/")
    if not url_has_allowed_host_and_scheme(to, allowed_hosts={request.get_host()}, require_https=request.is_secure()):
        to = "/"
    return HttpResponseRedirect(to)  # py/url-redirection: not_reproduced

urlpatterns = [path("count", count), path("back", back)]
