name: leave_request
description: >-
  Reserves days of leave, asks a person, then deducts or releases them. Its input is
  {"request_id": "r-1", "subject_id": "u-1", "days": 3, "expires_at": "2099-01-01T00:00:00Z"}.
# The ledger alone holds the balance. Each write has a key made from request_id, so sending it
# again, from this run or from another, changes nothing more.
steps:
  - id: request
    type: guard
    parameters: {check: json_valid}

  - id: reservation_request
    type: transform
    op: template
    template: >-
      {{ json({ body: { subject_id: data.subject_id, quota_type: 'leave', unit: 'day',
      amount: number(data.days), expires_at: data.expires_at,
      idempotency_key: 'reserve-' + data.request_id } }) }}

  - id: reserve
    type: tool_call
    capability:
      nyxid_operation:  # POST /balances/reserve
        user_service_id: SERVICE_ID
        endpoint_id: RESERVE_ID
    parameters: {tool: nyxid_proxy}
    retry: &again {max_attempts: 3}

  # If the answer was lost, so was the reservation's id. Asking again gives the same one.
  - id: has_id
    type: conditional
    parameters: {condition: "${isBlank(steps.reserve.json.reservation_id)}"}
    branches: {"true": ask_again, "false": decide}

  - id: ask_again
    type: assign
    parameters: {target: again, value: "${request}"}
    next: reservation_request

  - id: decide
    type: human_approval
    parameters:
      prompt: Grant ${steps.request.json.days} days of leave to ${steps.request.json.subject_id}?
      timeout: 86400
      on_reject: skip
    branches: {"true": deduct, "false": release}

  - id: deduct
    type: tool_call
    capability:
      nyxid_operation:  # POST /balances/deduct
        user_service_id: SERVICE_ID
        endpoint_id: DEDUCT_ID
    parameters:
      tool: nyxid_proxy
      arguments:
        body:
          reservation_id: ${steps.reserve.json.reservation_id}
          amount: ${steps.reservation_request.json.body.amount}
          idempotency_key: deduct-${steps.request.json.request_id}
    retry: *again
    next: report

  - id: release
    type: tool_call
    capability:
      nyxid_operation:  # POST /balances/release
        user_service_id: SERVICE_ID
        endpoint_id: RELEASE_ID
    parameters:
      tool: nyxid_proxy
      arguments:
        body:
          reservation_id: ${steps.reserve.json.reservation_id}
          idempotency_key: release-${steps.request.json.request_id}
    retry: *again

  - id: report
    type: assign
    parameters:
      target: result
      value: ${if(steps.decide.branch_key, 'Granted', 'Not granted')}
