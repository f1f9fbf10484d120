"""What the gateway itself says in a chat."""

from conversations import limits
from conversations.models.channels import Fate

_AGAIN = "Send it again if you still want it."
# NyxID reports a lapsed broker binding in the same way as a revoked one.
_ENDED = "was ended, or lapsed from going unused"
_LINK_AGAIN = "Send me /init in a private chat to link again."

# For a message that never began a turn.
NOT_RUN: dict[str, str] = {
    Fate.NOT_TEXT: "I can only read text, so I did nothing with that. Please put it in words.",
    Fate.TOO_LONG: f"That is over {limits.INCOMING_CHARS} characters, so I did nothing with it.",
    Fate.TOO_FAST: "That is too many messages. I will ignore new ones for up to a minute.",
    Fate.TOO_MANY: "Too many of your messages are waiting, so I dropped this one. "
    "Send it again once I have answered them.",
    Fate.EXPIRED: f"This message waited too long, so I did nothing with it. {_AGAIN}",
    Fate.STOPPED: "You stopped before I came to this message, so I did nothing with it.",
    Fate.NOT_LINKED: "I act only for people who have linked their NyxID account. "
    "Send me /init in a private chat to link yours.",
    Fate.LINK_ENDED: f"The link to your NyxID account {_ENDED}, so I did nothing with this "
    f"message. {_LINK_AGAIN}",
    Fate.KEY_WITHDRAWN: "This bot's owner withdrew the key that this message was waiting to use, "
    f"so I did nothing with it. {_AGAIN}",
}
# For a message whose turn was cut short.
CUT_SHORT: dict[str, str] = {
    Fate.STOPPED: "I stopped before I had finished.",
    Fate.LINK_ENDED: f"I stopped, because the link to your NyxID account {_ENDED}. {_LINK_AGAIN}",
    Fate.KEY_WITHDRAWN: "I stopped, because this bot's owner withdrew the key that I was using.",
    Fate.DELETED: "This conversation was deleted before I had answered. What I had already sent "
    "to a service stands, so check there before you ask again.",
}

HELP = """\
Ask in plain words, and I will use the connected services to answer.

/init links your own NyxID account (in a private chat)
/unbind ends that link (in a private chat)
/stop stops what I am doing
/new starts afresh, without the earlier messages
/resume goes on after you have approved something in NyxID
/help shows this"""
ACTS_AS_SENDER = "You are linked, so I use your services. In a group, everyone sees my answers."
ACTS_AS_OWNER = (
    "You are not linked, so I use the services of this bot's owner, who can read what you send."
)
ACTS_AS_NOBODY = (
    f"The link to your NyxID account {_ENDED}, so I act for you no longer. {_LINK_AGAIN}"
)
OR_UNBIND = "Or send /unbind to use the services of this bot's owner, who can read what you send."
NEXT_AS_OWNER = "What you send next uses the services of this bot's owner, who can read it."

PRIVATE_ONLY = "Send me /init in a private chat. Linking is not safe where others can read."
LINKING_IS_OFF = "Linking is not set up on this site. Its operator must add a NyxID broker client."
OPEN_LINK = """\
Open this to link your NyxID account, and tick the services that I may use. \
You will be shown a code: send it to me here.

{url}

It works once, for {minutes} minutes."""
LINKED = "You are linked. From now on I use your own services. Send /unbind to end that."
NO_CODE_EXPECTED = (
    "That looks like a link code, but I expect none from you in this chat, so I ignored it. "
    "A code works only for whoever sent /init, in that same chat. Give yours to nobody else."
)
CODE_EXPOSED = (
    "That is a link code, and others may have seen it, so I cancelled it. Nothing was linked. "
    "To link your account, send me /init yourself in a private chat, and give the code to nobody."
)
WRONG_CODE = "That is not the code. Tries left: {left}."
OUT_OF_GUESSES = "That is not the code, and there are no tries left. Send /init to start again."
NOT_LINKED = "You are not linked, so there is nothing to end."
UNLINKED = "You are unlinked, and NyxID has revoked my access."
UNLINKED_HERE = (
    "You are unlinked, and I no longer use your account. NyxID has not yet confirmed that it "
    "revoked my access, so I will keep asking it to."
)

STOPPING = "Stopping. Anything already sent to a service cannot be recalled."
NOTHING_TO_STOP = "There is nothing to stop."
STARTED_AFRESH = "Your next message starts a new conversation."
RESUMING = "Trying again."
NOTHING_TO_RESUME = "Nothing is waiting for an approval in NyxID."

ASK_SENDER = "This needs your approval: {call}\n\nDecide here: {url}"
ASK_OWNER = "This needs the approval of this bot's owner: {call}\n\nThey can decide here: {url}"
ASK_APPROVERS = "A rule says who must approve this: {call}\n\nSee who, and decide, here: {url}"
ASK_IN_NYXID = "NyxID wants its own approval of this: {call}\n\nOnce that is given, send /resume."
REMINDER = (
    "I am still waiting, so I did nothing with this message. No message here can approve "
    "anything. Send /stop to give up.\n\n{notice}"
)

FAILED = "I could not finish. {why}"
NOT_BEGUN = "I did nothing with this message. {why}"
RESOLVE = "Check the service, and do not ask again before this is resolved: {url}"
FOLLOW_AS_SENDER = "A write had already left. See what became of it: {url}"
FOLLOW_AS_OWNER = "A write had already left. This bot's owner can see what became of it: {url}"
ASK_AGAIN = "Ask again if you still want it."
CUT = "… (cut to fit)"
