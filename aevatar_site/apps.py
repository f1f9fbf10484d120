from django.apps import AppConfig
from django.conf import settings


class SiteConfig(AppConfig):
    name = "aevatar_site"

    def ready(self) -> None:
        from aevatar_site.observing import tasks

        tasks.connect()
        if settings.TRACES_URL:
            from aevatar_site.observing import traces

            traces.export()
