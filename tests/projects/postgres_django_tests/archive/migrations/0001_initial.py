from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (migrations.swappable_dependency(settings.AUTH_USER_MODEL),)
    operations = (
        migrations.CreateModel("Room", [("id", models.AutoField(primary_key=True)), ("name", models.TextField(unique=True))]),
        migrations.CreateModel(
            "Box",
            [
                ("id", models.AutoField(primary_key=True)),
                ("keeper", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)),
                ("room", models.ForeignKey("Room", models.CASCADE)),
                ("slug", models.SlugField(unique=True)),
                ("labels", ArrayField(models.TextField())),
                ("count", models.IntegerField()),
            ],
        ),
        migrations.RunSQL("INSERT INTO archive_room (name) VALUES ('cellar')"),
    )
