from django.apps import AppConfig
from django.conf import settings

from aevatar_site import extras

# Before any app's models import those libraries.
extras.skip_unused()


class SiteConfig(AppConfig):
    name = "aevatar_site"

    def ready(self) -> None:
        from aevatar_site.celery import app
        from aevatar_site.observing import tasks

        # The apps below this one reach it as Celery's `current_app`.
        app.set_default()
        tasks.connect()
        if settings.TRACES_URL:
            from aevatar_site.observing import traces

            traces.export()
