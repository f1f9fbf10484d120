name: bug_digest
description: Files one issue that lists the open bugs.
steps:
  - id: find_bugs
    type: tool_call
    capability:
      nyxid_operation:  # GET /issues
        user_service_id: SERVICE_ID
        endpoint_id: LIST_ISSUES_ID
    parameters:
      tool: nyxid_proxy
      arguments:
        query: {state: open, labels: [bug], limit: 100}

  - id: write_digest
    type: transform
    op: template
    template: |
      Still open:
      {{~ for bug in data.items ~}}
      - #{{ bug.id }} {{ bug.title }}
      {{~ end ~}}
      {{~ if data.has_more ~}}
      These are the newest {{ data.items.size }}. There are more.
      {{~ end ~}}

  - id: file_digest
    type: tool_call
    capability:
      nyxid_operation:  # POST /issues
        user_service_id: SERVICE_ID
        endpoint_id: CREATE_ISSUE_ID
    parameters:
      tool: nyxid_proxy
      arguments:
        body:
          title: Bug digest
          body: ${write_digest}

  - id: report
    type: assign
    parameters:
      target: result
      value: Filed the digest as issue ${steps.file_digest.json.id}.
