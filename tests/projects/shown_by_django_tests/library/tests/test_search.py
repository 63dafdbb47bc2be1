from django.test import TestCase

from library.models import Catalogue


class SearchTests(TestCase):
    def test_search(self):
        self.client.get("/shelves/all/search", {"title": Catalogue.objects.get().title})
