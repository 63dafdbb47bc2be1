from django.conf import settings
from django.db import models


class Shelf(models.Model):
    keeper = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    slug = models.SlugField(unique=True)
    layout = models.JSONField()


class SiteSetting(models.Model):
    allows_raw_queries = models.BooleanField(default=False)
