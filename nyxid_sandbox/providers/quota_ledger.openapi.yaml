openapi: 3.0.3
info:
  title: Quota ledger
  version: "1.0"
paths:
  /balances:
    get:
      operationId: listQuotaBalances
      summary: List a subject's quota balances
      parameters:
        - {name: subject_id, in: query, required: true, schema: {type: string}}
        - {name: quota_type, in: query, schema: {type: string}}
        - {name: unit, in: query, schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Json"}
  /balances/reserve:
    post:
      operationId: reserveQuota
      summary: Reserve quota until it is deducted, is released or expires
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Reserve"}
      responses:
        "200": {$ref: "#/components/responses/Json"}
        "201": {$ref: "#/components/responses/Json"}
  /balances/deduct:
    post:
      operationId: deductReservedQuota
      summary: Deduct reserved quota for good
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Deduct"}
      responses:
        "200": {$ref: "#/components/responses/Json"}
  /balances/release:
    post:
      operationId: releaseReservedQuota
      summary: Release reserved quota
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Release"}
      responses:
        "200": {$ref: "#/components/responses/Json"}
components:
  responses:
    Json:
      description: The ledger's record.
      content:
        application/json:
          schema: {type: object}
  schemas:
    Reserve:
      type: object
      required: [subject_id, quota_type, unit, amount, idempotency_key, expires_at]
      properties:
        subject_id: {type: string, minLength: 1}
        quota_type: {type: string, minLength: 1}
        unit: {type: string, minLength: 1}
        amount: {type: number, minimum: 0}
        idempotency_key: &key {type: string, minLength: 8, maxLength: 256}
        expires_at: {type: string, format: date-time}
    Deduct:
      type: object
      required: [reservation_id, amount, idempotency_key]
      properties:
        reservation_id: {type: string}
        amount: {type: number, minimum: 0}
        idempotency_key: *key
    Release:
      type: object
      required: [reservation_id, idempotency_key]
      properties:
        reservation_id: {type: string}
        idempotency_key: *key
