import threading

from django.apps import AppConfig
from django.conf import settings


class FragileConfig(AppConfig):
    name = "tests.support.fragile"

    def ready(self):
        from aevatar_site.celery import app
        from connected_services.execution import checkpoints, sweep

        checkpoints.reached.register(hold_if_ordered)
        app.send_task = in_ordered_copies(app.send_task)
        sweep.sweep_calls = unless_suspended(sweep.sweep_calls)


def hold_if_ordered(checkpoint, call):
    order = settings.DATA_DIR / f"{call.user_service_id}.{checkpoint}"
    try:
        order.rename(order.with_suffix(".held"))
    except FileNotFoundError:
        return
    threading.Event().wait()


def unless_suspended(sweep_calls):
    return lambda: (settings.DATA_DIR / "no-sweeps").exists() or sweep_calls()


def in_ordered_copies(send_task):
    def send(*args, **options):
        orders = (int(order.suffix[1:]) for order in settings.DATA_DIR.glob("copies.*"))
        for _ in range(next(orders, 1)):
            send_task(*args, **options)

    return send
