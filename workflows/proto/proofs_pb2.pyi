from connected_services.proto import contracts_pb2 as _contracts_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Proof(_message.Message):
    __slots__ = ("call_site_id", "revision_hash", "instance", "contract", "is_authored", "is_code")
    CALL_SITE_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_HASH_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    CONTRACT_FIELD_NUMBER: _ClassVar[int]
    IS_AUTHORED_FIELD_NUMBER: _ClassVar[int]
    IS_CODE_FIELD_NUMBER: _ClassVar[int]
    call_site_id: str
    revision_hash: str
    instance: _contracts_pb2.ServiceInstance
    contract: _contracts_pb2.Operation
    is_authored: bool
    is_code: bool
    def __init__(self, call_site_id: _Optional[str] = ..., revision_hash: _Optional[str] = ..., instance: _Optional[_Union[_contracts_pb2.ServiceInstance, _Mapping]] = ..., contract: _Optional[_Union[_contracts_pb2.Operation, _Mapping]] = ..., is_authored: _Optional[bool] = ..., is_code: _Optional[bool] = ...) -> None: ...

class Grant(_message.Message):
    __slots__ = ("scope_id", "workflow_id", "revision_hash", "call_site_id", "contract_digest", "risk", "unattended", "binder")
    SCOPE_ID_FIELD_NUMBER: _ClassVar[int]
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_HASH_FIELD_NUMBER: _ClassVar[int]
    CALL_SITE_ID_FIELD_NUMBER: _ClassVar[int]
    CONTRACT_DIGEST_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    UNATTENDED_FIELD_NUMBER: _ClassVar[int]
    BINDER_FIELD_NUMBER: _ClassVar[int]
    scope_id: str
    workflow_id: str
    revision_hash: str
    call_site_id: str
    contract_digest: str
    risk: _contracts_pb2.Risk
    unattended: bool
    binder: str
    def __init__(self, scope_id: _Optional[str] = ..., workflow_id: _Optional[str] = ..., revision_hash: _Optional[str] = ..., call_site_id: _Optional[str] = ..., contract_digest: _Optional[str] = ..., risk: _Optional[_Union[_contracts_pb2.Risk, str]] = ..., unattended: _Optional[bool] = ..., binder: _Optional[str] = ...) -> None: ...
