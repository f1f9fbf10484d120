from django.db import models

from connected_services.models.stored_file import StoredFile


class CallerFile(models.Model):
    """A file that a caller uploaded or downloaded. Its name and its key are in the vault."""

    stored = models.OneToOneField(StoredFile, models.CASCADE, primary_key=True, related_name="+")
    owner = models.CharField(max_length=255)
    caller = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["owner", "caller"], name="files_of_a_caller")]

    def __str__(self) -> str:
        return str(self.pk)
