from django.contrib.auth.models import Permission, User
from django.test import TestCase
from django.urls import reverse

from library.models import Shelf, SiteSetting


class ShelfTests(TestCase):
    def setUp(self):
        User.objects.create_user("somebody")
        self.user = User.objects.create_user("keeper")
        Shelf.objects.create(keeper=self.user, slug="north-wall", layout={"rows": ["a", "b"], "height": 2})
        self.client.force_login(self.user)

    def get(self, name):
        return self.client.get(reverse(name, args=["north-wall"]), {"title": "Emma"})

    def test_a_search_that_fails(self):
        self.assertEqual(self.client.get(reverse("shelf-search", args=["nowhere"])).status_code, 200)

    def test_search(self):
        self.assertEqual(self.get("shelf-search").status_code, 200)

    def test_audit(self):
        self.user.user_permissions.add(Permission.objects.get(codename="change_shelf"))
        self.assertEqual(self.get("shelf-audit").status_code, 200)

    def test_raw(self):
        SiteSetting.objects.create(allows_raw_queries=True)
        self.assertEqual(self.get("shelf-raw").status_code, 200)
