"""Broker bindings, through which a bot acts for a sender."""

from datetime import timedelta
from secrets import token_urlsafe

import pytest
from django.test import override_settings

from connected_services.callers import tokens
from connected_services.nyxid import broker_bindings
from foundation.refusals import Refusal
from tests.contract.account import SITE

RETURN_TO = f"{SITE}/api/oauth/nyxid-callback"


@pytest.fixture(scope="module")
def app(module_account):
    return module_account.register_app(broker_bindings.SCOPE, RETURN_TO)


@pytest.fixture(autouse=True)
def _act_as_the_app(app, settings):
    settings.NYXID_BROKER_CLIENT_ID, settings.NYXID_BROKER_CLIENT_SECRET = app.id, app.secret


@pytest.fixture
def binding(account, _act_as_the_app):
    verifier = token_urlsafe(48)
    code = account.consent(broker_bindings.consent_url(RETURN_TO, "state", verifier))["code"]
    binding_id, _ = broker_bindings.redeem(code, RETURN_TO, verifier)
    yield binding_id
    assert broker_bindings.revoke(binding_id)


def test_a_binding_is_traded_for_short_tokens_again_and_again(account, binding):
    first, second = broker_bindings.exchange(binding), broker_bindings.exchange(binding)

    assert first != second
    assert tokens.identify_token(second).subject == account.subject
    assert not second.lacks_proxy_scope
    assert second.expires_within(timedelta(minutes=6))


def test_a_revoked_binding_is_dead(binding):
    assert broker_bindings.revoke(binding)

    with pytest.raises(broker_bindings.InvalidGrant):
        broker_bindings.exchange(binding)


def test_an_unknown_binding_is_dead():
    with pytest.raises(broker_bindings.InvalidGrant):
        broker_bindings.exchange("bnd_" + "0" * 32)


def test_a_binding_is_of_no_use_to_another_app(account, binding):
    other = account.register_app(broker_bindings.SCOPE, RETURN_TO)
    as_other = {"NYXID_BROKER_CLIENT_ID": other.id, "NYXID_BROKER_CLIENT_SECRET": other.secret}

    with override_settings(**as_other), pytest.raises(broker_bindings.InvalidGrant):
        broker_bindings.exchange(binding)


def test_a_wrong_secret_neither_uses_nor_revokes_a_binding(account, binding):
    with override_settings(NYXID_BROKER_CLIENT_SECRET="wrong"):
        with pytest.raises(Refusal, match="invalid_client"):
            broker_bindings.exchange(binding)
        assert not broker_bindings.revoke(binding)

    assert broker_bindings.exchange(binding).claims["sub"] == account.subject
