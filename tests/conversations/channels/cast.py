"""A registered bot, as its owner and its senders use it."""

import re
from datetime import timedelta
from html import unescape

from django.utils import timezone

from conversations.channels.sweep import sweep_channels
from conversations.models.channels import Dialogue, Message
from tests.support.relay import Bot
from tests.support.waiting import wait_until

BOTS = "/admin/conversations/registration/"
LINKS = "/admin/conversations/link/"
RELAY = "/api/webhooks/nyxid-relay"
A_MOMENT = timedelta(seconds=1)


def as_shown(text):
    return unescape(re.sub(r"\\([_*`\[])", r"\1", text))


def address_in(text):
    return re.search(r"http://\S+", text)[0]


def code_on(page):
    return re.search(r"LINK-\d{4}-\d{4}", page.text)[0]


def approve(visitor, notice):
    approval_id = address_in(notice).split("/")[-3]
    return visitor.post(f"/api/approvals/{approval_id}/decide", json={"approved": True})


class Desk:
    def __init__(self, sandbox, owner, visitor, services, platform="telegram"):
        self.sandbox, self.visitor = sandbox, visitor
        self.callback_url = str(visitor.base_url.join(RELAY))
        self.bot = Bot.create(sandbox, owner, self.callback_url, services, platform)
        added = visitor.post(f"{BOTS}add/", data={"name": "Help desk", "key": self.bot.key})
        self.page = added.headers["Location"]
        self.id = self.page.split("/")[-3]

    def act(self, action, **fields):
        return self.visitor.submit(f"{BOTS}{self.id}/{action}/", **fields).raise_for_status()

    def lend(self, answer="yes"):
        self.act("lend", lend=answer)

    def say(self, text, **options):
        delivery = self.bot.say(text, **options)
        assert delivery.status == 202
        return delivery

    def post(self, delivery, **changes):
        """Deliver a callback as NyxID would."""
        request = {"content": delivery.body, "headers": delivery.headers} | changes
        return self.visitor.post(RELAY, **request)

    def reply(self, delivery, number=1):
        """Wait for that reply to the message, and give it as its reader sees it."""
        replies = wait_until(lambda: self.bot.replies(delivery)[number - 1 :], timeout=20)
        return as_shown(replies[0]["text"])

    def ask(self, text, **options):
        return self.reply(self.say(text, **options))

    def consent(self, user, services=(), **options):
        """Send /init and open its address. Gives the page that the browser ends on."""
        address = address_in(self.ask("/init", **options))
        return self.visitor.get(self.sandbox.consent(address, user, services))

    def link(self, user, services=(), **options):
        code = code_on(self.consent(user, services, **options))
        assert self.ask(code, **options).startswith("You are linked")

    @property
    def messages(self):
        return Message.objects.filter(registration=self.id)

    @property
    def dialogues(self):
        return Dialogue.objects.filter(sender__registration=self.id)

    def rest(self):
        """Wait until no worker has anything in hand, so that what has not happened will not."""
        wait_until(lambda: not self.dialogues.exclude(due_at=None).exists(), timeout=20)

    def fall_due(self, **changes):
        """No scheduler runs in this process."""
        self.dialogues.update(due_at=timezone.now() - A_MOMENT, **changes)
        sweep_channels()
