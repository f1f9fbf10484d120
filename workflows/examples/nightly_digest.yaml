name: nightly_digest
description: Files one issue that lists those changed since the last success.
steps:
  - id: changed  # GET /issues
    type: tool_call
    capability: {nyxid_operation: {user_service_id: SERVICE_ID, endpoint_id: LIST_ISSUES_ID}}
    paginate: {items: items, parameter: cursor, next: next_cursor}
    retry: {max_attempts: 3}
    parameters:
      tool: nyxid_proxy
      arguments: {query: {state: all, limit: 50, since: "${run.last_success_at}"}}
  - id: lines  # Last night's digest is no change.
    type: transform
    op: jmespath
    expression: >-
      [?!starts_with(title, 'Nightly digest, ')].join('', ['- ', to_string(id), ': ', title])
      | join(`"\n"`, @)
  - {id: any, type: guard, parameters: {check: not_empty, on_fail: branch, branch_target: done}}
  - id: file  # POST /issues
    type: tool_call
    capability: {nyxid_operation: {user_service_id: SERVICE_ID, endpoint_id: CREATE_ISSUE_ID}}
    parameters:
      tool: nyxid_proxy
      arguments: {body: {title: "Nightly digest, ${date(run.started_at)}", body: "${lines}"}}
  - {id: done, type: assign, value: "${default(lines, 'Nothing changed.')}"}
