from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import LoginView
from django.db import connection
from django.http import JsonResponse
from django.urls import path


@login_required
def find(request):
    with connection.cursor() as c:
        c.execute("SELECT id FROM auth_user WHERE username='%s'" % request.GET.get("q", ""))  # cwe-89: confirmed
        return JsonResponse({"n": len(c.fetchall())})
urlpatterns=[path("accounts/login/",LoginView.as_view()),path("find",find)]
