from django.contrib.auth.models import User
from django.test import TestCase, TransactionTestCase
from django.urls import reverse

from archive.models import Box, Room


def make_box(slug):
    keeper, room = User.objects.create_user("keeper"), Room.objects.get(name="cellar")
    return Box.objects.create(keeper=keeper, room=room, slug=slug, labels=["sorted", "dry"], count=2)


class CommittedTests(TransactionTestCase):
    """It empties the tables, and the next test needs the room that a migration made."""

    def test_label(self):
        make_box("maps-1920")
        self.assertEqual(self.client.get(reverse("box-label", args=["maps-1920"]), {"title": "Emma"}).content, b"Emma")


class RolledBackTests(TestCase):
    def test_search(self):
        self.client.force_login(make_box("letters-1911").keeper)
        reply = self.client.get(reverse("box-search", args=["letters-1911"]), {"title": "Emma"})
        self.assertEqual(reply.content, b"Emma")
