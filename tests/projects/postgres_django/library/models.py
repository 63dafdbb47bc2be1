from django.contrib.postgres.fields import ArrayField
from django.db import models


class Book(models.Model):
    title = models.TextField()
    tags = ArrayField(models.TextField(), default=list)
    details = models.JSONField(default=dict)


class Shelf(models.Model):
    label = models.TextField()


class Vote(models.Model):
    """No migration makes its table."""

    voter = models.IntegerField()
    book = models.IntegerField()

    class Meta:
        unique_together = ("voter", "book")
