from django.db import models


class Note(models.Model):
    title = models.TextField()
    body = models.TextField()
