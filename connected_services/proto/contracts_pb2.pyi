from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Risk(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RISK_UNSPECIFIED: _ClassVar[Risk]
    READ_ONLY: _ClassVar[Risk]
    WRITE: _ClassVar[Risk]
    DESTRUCTIVE: _ClassVar[Risk]
RISK_UNSPECIFIED: Risk
READ_ONLY: Risk
WRITE: Risk
DESTRUCTIVE: Risk

class ServiceInstance(_message.Message):
    __slots__ = ("user_service_id", "service_slug", "label", "service_name", "catalog_service_id", "catalog_slug", "organisation", "node_id", "recommended_skill_refs", "granted_scopes")
    USER_SERVICE_ID_FIELD_NUMBER: _ClassVar[int]
    SERVICE_SLUG_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SERVICE_NAME_FIELD_NUMBER: _ClassVar[int]
    CATALOG_SERVICE_ID_FIELD_NUMBER: _ClassVar[int]
    CATALOG_SLUG_FIELD_NUMBER: _ClassVar[int]
    ORGANISATION_FIELD_NUMBER: _ClassVar[int]
    NODE_ID_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDED_SKILL_REFS_FIELD_NUMBER: _ClassVar[int]
    GRANTED_SCOPES_FIELD_NUMBER: _ClassVar[int]
    user_service_id: str
    service_slug: str
    label: str
    service_name: str
    catalog_service_id: str
    catalog_slug: str
    organisation: Organisation
    node_id: str
    recommended_skill_refs: _containers.RepeatedCompositeFieldContainer[SkillRef]
    granted_scopes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, user_service_id: _Optional[str] = ..., service_slug: _Optional[str] = ..., label: _Optional[str] = ..., service_name: _Optional[str] = ..., catalog_service_id: _Optional[str] = ..., catalog_slug: _Optional[str] = ..., organisation: _Optional[_Union[Organisation, _Mapping]] = ..., node_id: _Optional[str] = ..., recommended_skill_refs: _Optional[_Iterable[_Union[SkillRef, _Mapping]]] = ..., granted_scopes: _Optional[_Iterable[str]] = ...) -> None: ...

class Organisation(_message.Message):
    __slots__ = ("id", "name", "role")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    role: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., role: _Optional[str] = ...) -> None: ...

class SkillRef(_message.Message):
    __slots__ = ("source", "skill_id", "literal_version", "manifest_digest", "name", "dependencies", "revision", "is_dependency")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SKILL_ID_FIELD_NUMBER: _ClassVar[int]
    LITERAL_VERSION_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCIES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    IS_DEPENDENCY_FIELD_NUMBER: _ClassVar[int]
    source: str
    skill_id: str
    literal_version: str
    manifest_digest: str
    name: str
    dependencies: _containers.RepeatedCompositeFieldContainer[SkillRef]
    revision: int
    is_dependency: bool
    def __init__(self, source: _Optional[str] = ..., skill_id: _Optional[str] = ..., literal_version: _Optional[str] = ..., manifest_digest: _Optional[str] = ..., name: _Optional[str] = ..., dependencies: _Optional[_Iterable[_Union[SkillRef, _Mapping]]] = ..., revision: _Optional[int] = ..., is_dependency: _Optional[bool] = ...) -> None: ...

class Operation(_message.Message):
    __slots__ = ("operation_id", "digest", "name", "description", "method", "path", "risk", "parameters", "body", "response_content_types", "binary_response")
    class Parameter(_message.Message):
        __slots__ = ("name", "location", "required", "description", "schema_json", "delimiter", "deep_object")
        NAME_FIELD_NUMBER: _ClassVar[int]
        LOCATION_FIELD_NUMBER: _ClassVar[int]
        REQUIRED_FIELD_NUMBER: _ClassVar[int]
        DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
        SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
        DELIMITER_FIELD_NUMBER: _ClassVar[int]
        DEEP_OBJECT_FIELD_NUMBER: _ClassVar[int]
        name: str
        location: str
        required: bool
        description: str
        schema_json: str
        delimiter: str
        deep_object: bool
        def __init__(self, name: _Optional[str] = ..., location: _Optional[str] = ..., required: _Optional[bool] = ..., description: _Optional[str] = ..., schema_json: _Optional[str] = ..., delimiter: _Optional[str] = ..., deep_object: _Optional[bool] = ...) -> None: ...
    class Body(_message.Message):
        __slots__ = ("schema_json", "content_type", "required")
        SCHEMA_JSON_FIELD_NUMBER: _ClassVar[int]
        CONTENT_TYPE_FIELD_NUMBER: _ClassVar[int]
        REQUIRED_FIELD_NUMBER: _ClassVar[int]
        schema_json: str
        content_type: str
        required: bool
        def __init__(self, schema_json: _Optional[str] = ..., content_type: _Optional[str] = ..., required: _Optional[bool] = ...) -> None: ...
    OPERATION_ID_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_CONTENT_TYPES_FIELD_NUMBER: _ClassVar[int]
    BINARY_RESPONSE_FIELD_NUMBER: _ClassVar[int]
    operation_id: str
    digest: str
    name: str
    description: str
    method: str
    path: str
    risk: Risk
    parameters: _containers.RepeatedCompositeFieldContainer[Operation.Parameter]
    body: Operation.Body
    response_content_types: _containers.RepeatedScalarFieldContainer[str]
    binary_response: bool
    def __init__(self, operation_id: _Optional[str] = ..., digest: _Optional[str] = ..., name: _Optional[str] = ..., description: _Optional[str] = ..., method: _Optional[str] = ..., path: _Optional[str] = ..., risk: _Optional[_Union[Risk, str]] = ..., parameters: _Optional[_Iterable[_Union[Operation.Parameter, _Mapping]]] = ..., body: _Optional[_Union[Operation.Body, _Mapping]] = ..., response_content_types: _Optional[_Iterable[str]] = ..., binary_response: _Optional[bool] = ...) -> None: ...

class Selector(_message.Message):
    __slots__ = ("published", "delegated", "authored", "document", "management", "skill")
    class Published(_message.Message):
        __slots__ = ("operation_id", "operation_digest", "name", "path_template")
        OPERATION_ID_FIELD_NUMBER: _ClassVar[int]
        OPERATION_DIGEST_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        PATH_TEMPLATE_FIELD_NUMBER: _ClassVar[int]
        operation_id: str
        operation_digest: str
        name: str
        path_template: str
        def __init__(self, operation_id: _Optional[str] = ..., operation_digest: _Optional[str] = ..., name: _Optional[str] = ..., path_template: _Optional[str] = ...) -> None: ...
    class Delegated(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class Document(_message.Message):
        __slots__ = ("skill",)
        SKILL_FIELD_NUMBER: _ClassVar[int]
        skill: SkillRef
        def __init__(self, skill: _Optional[_Union[SkillRef, _Mapping]] = ...) -> None: ...
    class Skill(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class Management(_message.Message):
        __slots__ = ("tool", "action", "instance_digest", "secret_field")
        TOOL_FIELD_NUMBER: _ClassVar[int]
        ACTION_FIELD_NUMBER: _ClassVar[int]
        INSTANCE_DIGEST_FIELD_NUMBER: _ClassVar[int]
        SECRET_FIELD_FIELD_NUMBER: _ClassVar[int]
        tool: str
        action: str
        instance_digest: str
        secret_field: str
        def __init__(self, tool: _Optional[str] = ..., action: _Optional[str] = ..., instance_digest: _Optional[str] = ..., secret_field: _Optional[str] = ...) -> None: ...
    class Authored(_message.Message):
        __slots__ = ("contract_digest",)
        CONTRACT_DIGEST_FIELD_NUMBER: _ClassVar[int]
        contract_digest: str
        def __init__(self, contract_digest: _Optional[str] = ...) -> None: ...
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    DELEGATED_FIELD_NUMBER: _ClassVar[int]
    AUTHORED_FIELD_NUMBER: _ClassVar[int]
    DOCUMENT_FIELD_NUMBER: _ClassVar[int]
    MANAGEMENT_FIELD_NUMBER: _ClassVar[int]
    SKILL_FIELD_NUMBER: _ClassVar[int]
    published: Selector.Published
    delegated: Selector.Delegated
    authored: Selector.Authored
    document: Selector.Document
    management: Selector.Management
    skill: Selector.Skill
    def __init__(self, published: _Optional[_Union[Selector.Published, _Mapping]] = ..., delegated: _Optional[_Union[Selector.Delegated, _Mapping]] = ..., authored: _Optional[_Union[Selector.Authored, _Mapping]] = ..., document: _Optional[_Union[Selector.Document, _Mapping]] = ..., management: _Optional[_Union[Selector.Management, _Mapping]] = ..., skill: _Optional[_Union[Selector.Skill, _Mapping]] = ...) -> None: ...

class ProxyRequest(_message.Message):
    __slots__ = ("method", "path", "query", "headers", "body", "forwards_credential", "parts", "file")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class Part(_message.Message):
        __slots__ = ("name", "text", "file")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        FILE_FIELD_NUMBER: _ClassVar[int]
        name: str
        text: str
        file: File
        def __init__(self, name: _Optional[str] = ..., text: _Optional[str] = ..., file: _Optional[_Union[File, _Mapping]] = ...) -> None: ...
    METHOD_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    FORWARDS_CREDENTIAL_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    method: str
    path: str
    query: str
    headers: _containers.ScalarMap[str, str]
    body: bytes
    forwards_credential: bool
    parts: _containers.RepeatedCompositeFieldContainer[ProxyRequest.Part]
    file: File
    def __init__(self, method: _Optional[str] = ..., path: _Optional[str] = ..., query: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., body: _Optional[bytes] = ..., forwards_credential: _Optional[bool] = ..., parts: _Optional[_Iterable[_Union[ProxyRequest.Part, _Mapping]]] = ..., file: _Optional[_Union[File, _Mapping]] = ...) -> None: ...

class File(_message.Message):
    __slots__ = ("name", "media_type", "size", "sha256", "inline", "stored")
    class Stored(_message.Message):
        __slots__ = ("id", "key")
        ID_FIELD_NUMBER: _ClassVar[int]
        KEY_FIELD_NUMBER: _ClassVar[int]
        id: str
        key: str
        def __init__(self, id: _Optional[str] = ..., key: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    MEDIA_TYPE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    INLINE_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    name: str
    media_type: str
    size: int
    sha256: str
    inline: bytes
    stored: File.Stored
    def __init__(self, name: _Optional[str] = ..., media_type: _Optional[str] = ..., size: _Optional[int] = ..., sha256: _Optional[str] = ..., inline: _Optional[bytes] = ..., stored: _Optional[_Union[File.Stored, _Mapping]] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ("select", "outline", "query_parameters", "whole_body", "raw", "as_file", "runs_a_program")
    SELECT_FIELD_NUMBER: _ClassVar[int]
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    QUERY_PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    WHOLE_BODY_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    AS_FILE_FIELD_NUMBER: _ClassVar[int]
    RUNS_A_PROGRAM_FIELD_NUMBER: _ClassVar[int]
    select: str
    outline: bool
    query_parameters: _containers.RepeatedCompositeFieldContainer[Operation.Parameter]
    whole_body: bool
    raw: bool
    as_file: bool
    runs_a_program: bool
    def __init__(self, select: _Optional[str] = ..., outline: _Optional[bool] = ..., query_parameters: _Optional[_Iterable[_Union[Operation.Parameter, _Mapping]]] = ..., whole_body: _Optional[bool] = ..., raw: _Optional[bool] = ..., as_file: _Optional[bool] = ..., runs_a_program: _Optional[bool] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("name", "only_reads", "succeeded_when", "refused_when", "resource_id_pointer", "read_back", "risk", "identifier_pointers", "brackets_lists")
    class IdentifierPointersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    ONLY_READS_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_WHEN_FIELD_NUMBER: _ClassVar[int]
    REFUSED_WHEN_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_ID_POINTER_FIELD_NUMBER: _ClassVar[int]
    READ_BACK_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    IDENTIFIER_POINTERS_FIELD_NUMBER: _ClassVar[int]
    BRACKETS_LISTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    only_reads: bool
    succeeded_when: str
    refused_when: str
    resource_id_pointer: str
    read_back: ReadBack
    risk: Risk
    identifier_pointers: _containers.ScalarMap[str, str]
    brackets_lists: bool
    def __init__(self, name: _Optional[str] = ..., only_reads: _Optional[bool] = ..., succeeded_when: _Optional[str] = ..., refused_when: _Optional[str] = ..., resource_id_pointer: _Optional[str] = ..., read_back: _Optional[_Union[ReadBack, _Mapping]] = ..., risk: _Optional[_Union[Risk, str]] = ..., identifier_pointers: _Optional[_Mapping[str, str]] = ..., brackets_lists: _Optional[bool] = ...) -> None: ...

class ReadBack(_message.Message):
    __slots__ = ("request", "records", "marker", "expected_marker", "created_at", "record_id", "complete_when", "next_page", "page_parameter", "key_parameter", "honours_idempotency_key", "settles_after_seconds")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    MARKER_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_MARKER_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_WHEN_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_FIELD_NUMBER: _ClassVar[int]
    PAGE_PARAMETER_FIELD_NUMBER: _ClassVar[int]
    KEY_PARAMETER_FIELD_NUMBER: _ClassVar[int]
    HONOURS_IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    SETTLES_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    request: ProxyRequest
    records: str
    marker: str
    expected_marker: str
    created_at: str
    record_id: str
    complete_when: str
    next_page: str
    page_parameter: str
    key_parameter: str
    honours_idempotency_key: bool
    settles_after_seconds: int
    def __init__(self, request: _Optional[_Union[ProxyRequest, _Mapping]] = ..., records: _Optional[str] = ..., marker: _Optional[str] = ..., expected_marker: _Optional[str] = ..., created_at: _Optional[str] = ..., record_id: _Optional[str] = ..., complete_when: _Optional[str] = ..., next_page: _Optional[str] = ..., page_parameter: _Optional[str] = ..., key_parameter: _Optional[str] = ..., honours_idempotency_key: _Optional[bool] = ..., settles_after_seconds: _Optional[int] = ...) -> None: ...

class Admission(_message.Message):
    __slots__ = ("instance", "selector", "request", "risk", "view", "profile", "origin")
    INSTANCE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    RISK_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    instance: ServiceInstance
    selector: Selector
    request: ProxyRequest
    risk: Risk
    view: View
    profile: Profile
    origin: Origin
    def __init__(self, instance: _Optional[_Union[ServiceInstance, _Mapping]] = ..., selector: _Optional[_Union[Selector, _Mapping]] = ..., request: _Optional[_Union[ProxyRequest, _Mapping]] = ..., risk: _Optional[_Union[Risk, str]] = ..., view: _Optional[_Union[View, _Mapping]] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., origin: _Optional[_Union[Origin, _Mapping]] = ...) -> None: ...

class Origin(_message.Message):
    __slots__ = ("id", "label", "ask_because", "group")
    ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ASK_BECAUSE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    id: str
    label: str
    ask_because: str
    group: str
    def __init__(self, id: _Optional[str] = ..., label: _Optional[str] = ..., ask_because: _Optional[str] = ..., group: _Optional[str] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("status", "effect", "http_status", "resource_id", "error_code", "error_message", "error_message_untrusted", "next_action", "retry_after", "nyxid_approval_id", "identifiers_json", "service_refused")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    HTTP_STATUS_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_ID_FIELD_NUMBER: _ClassVar[int]
    ERROR_CODE_FIELD_NUMBER: _ClassVar[int]
    ERROR_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    ERROR_MESSAGE_UNTRUSTED_FIELD_NUMBER: _ClassVar[int]
    NEXT_ACTION_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_FIELD_NUMBER: _ClassVar[int]
    NYXID_APPROVAL_ID_FIELD_NUMBER: _ClassVar[int]
    IDENTIFIERS_JSON_FIELD_NUMBER: _ClassVar[int]
    SERVICE_REFUSED_FIELD_NUMBER: _ClassVar[int]
    status: str
    effect: str
    http_status: int
    resource_id: str
    error_code: str
    error_message: str
    error_message_untrusted: bool
    next_action: str
    retry_after: int
    nyxid_approval_id: str
    identifiers_json: str
    service_refused: bool
    def __init__(self, status: _Optional[str] = ..., effect: _Optional[str] = ..., http_status: _Optional[int] = ..., resource_id: _Optional[str] = ..., error_code: _Optional[str] = ..., error_message: _Optional[str] = ..., error_message_untrusted: _Optional[bool] = ..., next_action: _Optional[str] = ..., retry_after: _Optional[int] = ..., nyxid_approval_id: _Optional[str] = ..., identifiers_json: _Optional[str] = ..., service_refused: _Optional[bool] = ...) -> None: ...
