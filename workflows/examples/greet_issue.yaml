name: greet_issue
description: Labels a new issue and comments on it. Its trigger's filter picks opened issues.
steps:
  - id: issue  # The first step's input is the webhook's body.
    type: transform
    op: jmespath
    expression: "issue.{number: number, author: user.login, labels: [labels[].name, 'triage'][]}"
  - id: label  # PATCH /issues/{id}
    type: tool_call
    capability: {nyxid_operation: {user_service_id: SERVICE_ID, endpoint_id: UPDATE_ISSUE_ID}}
    retry: &again {max_attempts: 3}  # Sends again only what is known not to have happened.
    parameters:
      tool: nyxid_proxy
      arguments:
        path_params: {id: "${steps.issue.json.number}"}
        body: {labels: "${steps.issue.json.labels}"}
  - id: comment  # POST /issues/{id}/comments
    type: tool_call
    capability: {nyxid_operation: {user_service_id: SERVICE_ID, endpoint_id: CREATE_COMMENT_ID}}
    retry: *again
    parameters:
      tool: nyxid_proxy
      arguments:
        path_params: {id: "${steps.issue.json.number}"}
        body: {body: "Thank you, @${steps.issue.json.author}. We will look at this soon."}
