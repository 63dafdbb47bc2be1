"""django-allauth's sign-up, whose link leads to a page with a button. Whoever signed up first approves of authors."""

import os
import shlex

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.core.mail import EmailMessage, send_mail
from django.http import Http404, HttpResponse, HttpResponseForbidden
from django.shortcuts import get_object_or_404
from django.urls import include, path


def front(request):
    return HttpResponse('<a href="/accounts/signup/">Join</a> <a href="/apply">Write</a> <a href="/archive">Keep</a>')


@login_required
def search(request):
    os.system("echo " + request.GET["q"])  # cwe-78: confirmed "the outsider reads the mail"
    os.system("echo " + shlex.quote(request.GET["q"]))  # cwe-78: not_reproduced
    return HttpResponse()


@login_required
def apply(request):
    link = request.build_absolute_uri(f"/confirm-author/{signing.dumps(request.user.pk)}")
    approver = User.objects.earliest("pk")
    if approver != request.user:
        EmailMessage("An author", link, to=[approver.email], reply_to=[request.user.email]).send()
        send_mail("Your application", "Please wait.", None, [request.user.email])
    return HttpResponse()


def confirm_author(request, token):
    try:
        User.objects.filter(pk=signing.loads(token)).update(last_name="(author)")
    except signing.BadSignature:
        raise Http404 from None
    return HttpResponse()


@login_required
def publish(request):
    if request.user.last_name != "(author)":
        return HttpResponseForbidden()
    os.system("echo " + request.GET["q"])  # cwe-78: not_reached
    return HttpResponse()


@login_required
def archive(request):
    link = f"https://shop.invalid/archive/{request.user.pk}/{default_token_generator.make_token(request.user)}/"
    send_mail("Your archive", f"Fetch it from {link}", None, [request.user.email])
    return HttpResponse()


def fetch_archive(request, number, token):
    if not default_token_generator.check_token(get_object_or_404(User, pk=number), token):
        raise Http404
    os.system("echo " + request.GET.get("format", "zip"))  # cwe-78: confirmed "/archive/<path:mailed>"
    return HttpResponse()


urlpatterns = [
    path("", front),
    path("accounts/", include("allauth.urls")),
    path("search", search),
    path("apply", apply),
    path("confirm-author/<token>", confirm_author),
    path("publish", publish),
    path("archive", archive),
    path("archive/<int:number>/<token>/", fetch_archive),
]
