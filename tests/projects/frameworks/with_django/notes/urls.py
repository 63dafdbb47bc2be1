from django.urls import path, re_path

from . import views

urlpatterns = [
    path("", views.index),
    path("add", views.Add.as_view()),
    re_path(r"^find/(?P<year>\d{4})/$", views.find),
    path("export", views.export),
    path("purge", views.purge),
    path("api", views.api),
]
