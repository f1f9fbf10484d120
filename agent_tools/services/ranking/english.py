"""The English word lists that ranking uses. None is specific to one API."""

from enum import IntEnum, auto


class Action(IntEnum):
    READ = auto()
    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()
    # A command whose verb is none of the above, such as "close" or "merge".
    OTHER = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ACTION_OF_VERB = {
    verb: action
    for action, verbs in {
        Action.READ: "get list read show find fetch search retrieve view give tell look download",
        Action.CREATE: "post create add make send",
        Action.UPDATE: "put patch update edit change modify set replace rename",
        Action.DELETE: "delete remove",
    }.items()
    for verb in verbs.split()
}
QUESTION_WORDS = _words("who whom whose what which when where why how is are was were does did")
# These open a command, though they look like a question.
HOW_TO = (["how", "to"], ["how", "do"], ["how", "can"])
DETERMINERS = _words("a an the my our this that these those all some it them")
# What a person says for their own things, and what APIs say for the caller's.
FIRST_PERSON = _words("my mine myself am")
THE_CALLER = _words("my me authenticated current")
# They say little in a query, but are kept as terms for paths such as `/me`.
PRONOUNS = _words("my me")
# What APIs call a human being.
PEOPLE = _words("person people user member")
SEARCH_VERBS = _words("search find look")
# The last word of a parameter whose value has to be looked up.
IDENTIFIERS = _words("id ids uuid guid number index")
# The parameter that takes a search's free text.
SEARCH_TEXT = _words("q query search term text keyword keywords")
# What a person says before a new record's name, and the fields that take it.
NAMING = _words("titled entitled named called")
NAME_FIELDS = _words("title name")
# These make a record when "a" or "an" follows.
CREATE_VERBS = _words("open file raise submit")
# Most APIs have no operation for these, and update one of those fields.
STATE_VERBS = _words("close reopen resolve")
STATE_FIELDS = _words("state status")
# These bring in a property: "with the label", "in that milestone".
PROPERTY_LEADS = _words("with in under have has")
# One record that only a list can give.
BY_AGE = _words("oldest newest earliest")
STOP_WORDS = (
    QUESTION_WORDS
    | DETERMINERS
    | _words(
        "about also am and any as at be been but by can could do for from had has have he her his "
        "i if in into its m many me mine much need of on one or please s she should so t than "
        "their then there they to us want we will with would you your"
    )
) - {"all"}


def is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))
