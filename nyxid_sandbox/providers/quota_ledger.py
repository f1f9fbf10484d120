"""A quota ledger, as described by quota_ledger.openapi.yaml. It alone holds the balances."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator
from yarl import URL

from nyxid_sandbox.messages import ProviderRequest, Reply
from nyxid_sandbox.openapi import operations_of
from nyxid_sandbox.providers.builtin import BuiltInProvider, Refusal, json_body, route_of
from nyxid_sandbox.wire import Json, new_id, timestamp

CATALOG_SLUG = "quota-ledger"
DESCRIPTION = yaml.safe_load(Path(__file__).with_name("quota_ledger.openapi.yaml").read_bytes())
OPERATIONS = operations_of(DESCRIPTION)
# Every subject starts with these, by quota type and unit.
ALLOWANCES = {("leave", "day"): 20, ("budget", "credit"): 1000}

_SCHEMAS = DESCRIPTION["components"]["schemas"]
_ACCOUNT = ("subject_id", "quota_type", "unit")
_CODES = {404: "not_found", 409: "conflict"}


class QuotaLedger(BuiltInProvider):
    base_url = URL("https://quota.example.test")
    SAVED = ("_reservations", "_transactions", "_done")

    def __init__(self) -> None:
        super().__init__()
        self._reservations: dict[str, Json] = {}
        # By reservation: the one deduction or release that closed it.
        self._transactions: dict[str, Json] = {}
        self._done: dict[str, Json] = {}

    def records(self) -> dict[str, list[Json]]:
        return {
            "transactions": list(self._transactions.values()),
            "reservations": list(self._reservations.values()),
        }

    def answer(self, request: ProviderRequest) -> Reply:
        try:
            match route_of(request):
                case ("GET", "balances"):
                    return self._balances(request)
                case ("POST", "balances", "reserve"):
                    return self._once(request, "Reserve", self._reserve, first_status=201)
                case ("POST", "balances", "deduct"):
                    return self._once(request, "Deduct", self._deduct)
                case ("POST", "balances", "release"):
                    return self._once(request, "Release", self._release)
            raise Refusal(404, "There is no such route")
        except Refusal as refusal:
            error = {"code": _CODES.get(refusal.status, "invalid_request"), "message": str(refusal)}
            return Reply.of_json(error, refusal.status)

    def _once(
        self,
        request: ProviderRequest,
        schema: str,
        act: Callable[[Json], Json],
        first_status: int = 200,
    ) -> Reply:
        body = json_body(request, Draft202012Validator(_SCHEMAS[schema]))
        key = body.pop("idempotency_key")
        if key not in self._done:
            self._done[key] = {"asked": [schema, body], "result": act(body)}
            return Reply.of_json(self._done[key]["result"], first_status)
        if self._done[key]["asked"] != [schema, body]:
            raise Refusal(409, "This idempotency_key was used for another request")
        return Reply.of_json(self._done[key]["result"])

    def _balances(self, request: ProviderRequest) -> Reply:
        query, now = request.url.query, timestamp()
        if not query.get("subject_id"):
            raise Refusal(400, "subject_id is required")
        accounts = [
            {"subject_id": query["subject_id"], "quota_type": quota_type, "unit": unit}
            for quota_type, unit in ALLOWANCES
            if (query.get("quota_type", quota_type), query.get("unit", unit)) == (quota_type, unit)
        ]
        balances = [a | {"available": self._shown(a), "effective_at": now} for a in accounts]
        return Reply.of_json({"balances": balances, "effective_at": now})

    def _reserve(self, body: Json) -> Json:
        if (body["quota_type"], body["unit"]) not in ALLOWANCES:
            raise Refusal(404, "The subject has no such quota")
        if _has_expired(body):
            raise Refusal(422, "expires_at must be in the future")
        if _amount(body) > self._available(body):
            raise Refusal(409, f"Only {self._shown(body)} is available")
        reservation = body | {"reservation_id": new_id(), "effective_at": timestamp()}
        self._reservations[reservation["reservation_id"]] = reservation
        return reservation | {"available": self._shown(body)}

    def _deduct(self, body: Json) -> Json:
        reservation = self._open(body["reservation_id"])
        if _has_expired(reservation):
            raise Refusal(409, "The reservation has expired")
        if _amount(body) > _amount(reservation):
            raise Refusal(409, "The amount is more than was reserved")
        return self._close(reservation, "deduct", body["amount"])

    def _release(self, body: Json) -> Json:
        reservation = self._open(body["reservation_id"])
        return self._close(reservation, "release", reservation["amount"])

    def _open(self, reservation_id: str) -> Json:
        if reservation_id not in self._reservations:
            raise Refusal(404, "There is no such reservation")
        if reservation_id in self._transactions:
            raise Refusal(409, "The reservation was already deducted or released")
        return self._reservations[reservation_id]

    def _close(self, reservation: Json, kind: str, amount: float) -> Json:
        transaction = {
            "reservation_id": reservation["reservation_id"],
            "amount": amount,
            "ledger_transaction_id": new_id(),
            "effective_at": timestamp(),
        }
        self._transactions[reservation["reservation_id"]] = transaction | {"kind": kind}
        return transaction

    def _available(self, account: Json) -> Decimal:
        left = Decimal(ALLOWANCES[account["quota_type"], account["unit"]])
        for reservation_id, reservation in self._reservations.items():
            if all(reservation[name] == account[name] for name in _ACCOUNT):
                closed = self._transactions.get(reservation_id)
                if closed and closed["kind"] == "deduct":
                    left -= _amount(closed)
                elif not (closed or _has_expired(reservation)):
                    left -= _amount(reservation)
        return left

    def _shown(self, account: Json) -> float:
        left = self._available(account)
        return int(left) if left == int(left) else float(left)


def _amount(record: Json) -> Decimal:
    return Decimal(str(record["amount"]))


def _has_expired(reservation: Json) -> bool:
    try:
        return datetime.fromisoformat(reservation["expires_at"]) <= datetime.now(UTC)
    except (TypeError, ValueError) as error:
        raise Refusal(422, "expires_at must be an RFC 3339 time with an offset") from error
