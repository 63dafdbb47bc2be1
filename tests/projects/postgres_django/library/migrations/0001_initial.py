from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.operations import TrigramExtension
from django.db import migrations, models


class Migration(migrations.Migration):
    operations = (
        TrigramExtension(),
        migrations.CreateModel(
            "Book",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("title", models.TextField()),
                ("tags", ArrayField(models.TextField(), default=list)),
                ("details", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel("Shelf", [("id", models.BigAutoField(primary_key=True)), ("label", models.TextField())]),
        migrations.RunSQL("CREATE INDEX ON library_book USING gin (title gin_trgm_ops)"),
        migrations.RunSQL("INSERT INTO library_book (title, tags, details) VALUES ('Moby Dick', '{sea}', '{}')"),
        migrations.RunSQL(
            """
            CREATE FUNCTION plain_label() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN NEW.label := regexp_replace(NEW.label, '[^a-z0-9]', '', 'gi'); RETURN NEW; END $$;
            CREATE TRIGGER plain_label BEFORE INSERT ON library_shelf FOR EACH ROW EXECUTE FUNCTION plain_label()
            """
        ),
    )
