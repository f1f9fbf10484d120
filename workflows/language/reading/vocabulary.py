"""The fields that each level of a document may have."""

from typing import get_args

from workflows.language.model import Strategy


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ROOT = _words("name description when_to_use roles steps configuration on_failure")
ROLE = _words("""
    id name system_prompt provider model temperature max_tokens allowed_tools connectors agent_kind
    max_tool_rounds max_history_messages event_modules event_routes tool_sets extensions
""")
STEP = _words("""
    id type target_role role parameters next branches capability retry on_error timeout_ms children
    paginate display_name idempotency_key compensation allowed_tools tool_sets response_projection
    value_lifecycle presentation interaction_spec interaction_template_spec delivery_target_id
""")
# Parameters that may sit on the step itself.
STEP_LEVEL_PARAMETERS = _words("""
    op template expression precision group_by value value_field field aggregate
    workers parallel_count count vote_step_type delimiter sub_step_type sub_target_role
    map_step_type map_target_role reduce_step_type reduce_target_role reduce_prompt_prefix
    signal_name prompt timeout timeout_seconds timeout_default_decision duration_ms variable
    on_timeout on_reject workflow lifecycle query top_k facts
    rule_mode quorum_count quorum_ratio min_approve_count max_approve_count min_reject_count
    max_reject_count min_abstain_count max_abstain_count count_constraints label_source label_field
    predicate_id on_agreed on_rejected on_inconclusive winner_policy
    action key on_conflict ttl_ms wait_timeout_ms holder_token generation holder_token_variable
""")
# Fields that authors often put on the step, and the section each belongs in.
SECTION_OF_FIELD = {
    **dict.fromkeys(
        _words("""
            tool arguments args target on condition check pattern max keyword on_fail branch_target
            path n sort_by order separator items items_source max_concurrent_workers
            min_concurrent_workers step max_iterations prompt_prefix cache_key child_step_type
            choices schema
        """),
        "parameters",
    ),
    **dict.fromkeys(_words("nyxid_request nyxid_operation"), "capability"),
    **dict.fromkeys(_words("max_attempts backoff delay_ms"), "retry"),
    **dict.fromkeys(_words("parameter max_pages"), "paginate"),
    **dict.fromkeys(_words("strategy fallback_step default_output"), "on_error"),
}
RETRY = _words("max_attempts backoff delay_ms")
PAGINATE = _words("items parameter next max_pages")
ON_ERROR = _words("strategy default_output fallback_step fallback")
CONFIGURATION = _words("closed_world_mode")
ON_FAILURE = _words("action max_attempts")
# The fields of each field that is a mapping. The JSON Schema and Studio's completions read these.
SECTIONS = {
    "configuration": CONFIGURATION,
    "on_failure": ON_FAILURE,
    "retry": RETRY,
    "paginate": PAGINATE,
    "on_error": ON_ERROR,
}
# The words that a field takes. The first is its default.
BACKOFFS = _words("fixed exponential")
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
CHOICES = {"backoff": BACKOFFS, "strategy": STRATEGIES}
# The fields that name a step, by the section that they are in. "-" is the step itself.
JUMPS = {"-": "next", "on_error": "fallback_step", "parameters": "branch_target"}
# In a branch that is written as a mapping
BRANCH_KEY = _words("condition when case label if")
BRANCH_TARGET = _words("next to target step")
