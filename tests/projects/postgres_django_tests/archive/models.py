from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models


class Room(models.Model):
    name = models.TextField(unique=True)


class Box(models.Model):
    keeper = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    room = models.ForeignKey(Room, models.CASCADE)
    slug = models.SlugField(unique=True)
    labels = ArrayField(models.TextField())
    count = models.IntegerField()
