"""NyxID's error envelope."""

from typing import NamedTuple

from aiohttp import web

from nyxid_sandbox.wire import Json


class ErrorKind(NamedTuple):
    status: int
    name: str
    message: str


ERROR_KINDS = {
    1000: ErrorKind(400, "bad_request", "Bad request"),
    1001: ErrorKind(401, "unauthorized", "Unauthorized"),
    1002: ErrorKind(403, "forbidden", "Forbidden"),
    1003: ErrorKind(404, "not_found", "Not found"),
    1004: ErrorKind(409, "conflict", "Conflict"),
    1005: ErrorKind(429, "rate_limited", "Rate limited"),
    1006: ErrorKind(500, "internal_error", "An internal error occurred"),
    1007: ErrorKind(500, "database_error", "An internal error occurred"),
    1008: ErrorKind(400, "validation_error", "Validation error"),
    2001: ErrorKind(401, "token_expired", "Token expired"),
    3001: ErrorKind(400, "invalid_redirect_uri", "Invalid redirect URI"),
    3002: ErrorKind(400, "invalid_scope", "Invalid scope"),
    3003: ErrorKind(403, "consent_required", "Consent required"),
    7000: ErrorKind(403, "approval_required", "Approval required"),
    7001: ErrorKind(403, "approval_failed", "Approval failed"),
    8001: ErrorKind(503, "node_offline", "Node offline"),
    8002: ErrorKind(504, "node_proxy_timeout", "Node proxy timeout"),
    8004: ErrorKind(502, "node_credential_missing", "Node credential missing"),
    8100: ErrorKind(503, "org_query_timeout", "The organization lookup timed out"),
    8103: ErrorKind(403, "org_role_insufficient", "Organization role insufficient"),
    8106: ErrorKind(503, "org_approval_no_admin", "The organization has no admin to approve"),
    9000: ErrorKind(403, "api_key_scope_forbidden", "API key scope forbidden"),
    9003: ErrorKind(404, "api_key_scope_plan_not_found", "API key scope plan resource not found"),
    9004: ErrorKind(403, "api_key_scope_plan_denied", "API key scope plan denied"),
    9007: ErrorKind(409, "api_key_scope_plan_stale", "API key scope plan is stale"),
    9008: ErrorKind(403, "durable_grant_missing", "Durable grant missing"),
    9009: ErrorKind(403, "durable_grant_mismatch", "Durable grant mismatch"),
    9010: ErrorKind(410, "durable_grant_expired", "Durable grant expired"),
    9011: ErrorKind(403, "durable_grant_revoked", "Durable grant revoked"),
    9012: ErrorKind(409, "durable_grant_contract_drift", "Durable grant contract drift"),
    9013: ErrorKind(429, "durable_grant_quota_exhausted", "Durable grant quota exhausted"),
    9014: ErrorKind(409, "durable_operation_duplicate", "Durable operation duplicate"),
    9015: ErrorKind(409, "durable_operation_conflict", "Durable operation conflict"),
    9016: ErrorKind(409, "durable_operation_outcome_uncertain", "Durable outcome uncertain"),
    10000: ErrorKind(404, "channel_bot_not_found", "Channel bot not found"),
    10001: ErrorKind(400, "channel_bot_inactive", "Channel bot inactive"),
    10004: ErrorKind(502, "channel_relay_failed", "Channel relay failed"),
    10005: ErrorKind(502, "channel_platform_error", "Channel platform error"),
    11300: ErrorKind(402, "insufficient_credits", "Insufficient credits"),
    11301: ErrorKind(402, "billing_not_configured", "Billing is not set up"),
    11302: ErrorKind(402, "billing_provider_unavailable", "Billing is down"),
    11303: ErrorKind(402, "plan_entitlement_required", "A plan is needed"),
    11307: ErrorKind(402, "wallet_suspended", "The wallet is suspended"),
    11403: ErrorKind(502, "service_pool_exhausted", "The service pool ran out of attempts"),
    11406: ErrorKind(504, "service_pool_deadline", "The service pool's deadline passed"),
    11700: ErrorKind(413, "request_body_too_large", "Request body too large"),
    12300: ErrorKind(503, "workspace_not_activated", "Workspace destinations are not activated"),
    12600: ErrorKind(429, "service_concurrency_limited", "Service concurrency limit reached"),
    12800: ErrorKind(409, "execution_pending", "The managed execution is still pending"),
    12900: ErrorKind(503, "oauth_authority_not_ready", "The OAuth authority is not ready"),
}

DEFAULT_RETRY_AFTER_SECONDS = 1


class NyxIdError(Exception):
    """A refusal or failure of NyxID's own, as opposed to a provider's."""

    def __init__(
        self,
        code: int,
        reason: str | None = None,
        *,
        retry_after: int | str | None = None,
        **fields: object,
    ) -> None:
        kind = ERROR_KINDS[code]
        message = f"{kind.message}: {reason}" if reason else kind.message
        super().__init__(message)
        self.status = kind.status
        self.envelope: Json = {"error": kind.name, "error_code": code, "message": message} | fields
        if retry_after is None and kind.status == 429:
            retry_after = DEFAULT_RETRY_AFTER_SECONDS
        self.headers = {} if retry_after is None else {"Retry-After": str(retry_after)}

    def response(self) -> web.Response:
        return web.json_response(self.envelope, status=self.status, headers=self.headers)


class SetupError(Exception):
    """A mistake in the sandbox's setup, with a one-line message for the person to act on."""
