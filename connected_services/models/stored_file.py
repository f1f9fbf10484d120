import uuid

from django.db import models


class StoredFile(models.Model):
    """A place in the storage. Use `connected_services.files.storage`, not this table.

    The row is made before the bytes and deleted after them, so a kill leaves none unaccounted for.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    kept_until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return str(self.id)
