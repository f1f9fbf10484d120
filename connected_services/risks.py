from connected_services.proto.contracts_pb2 import DESTRUCTIVE, READ_ONLY, WRITE, Risk

RISK_OF_METHOD = {
    "GET": READ_ONLY,
    "HEAD": READ_ONLY,
    "OPTIONS": READ_ONLY,
    "POST": WRITE,
    "PUT": WRITE,
    "PATCH": WRITE,
    "DELETE": DESTRUCTIVE,
}


def risk_name(risk: Risk) -> str:
    return Risk.Name(risk).lower()
