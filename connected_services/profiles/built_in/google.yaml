service: Google
slugs: {api-google*: ""}
profiles:
  - name: look-ups
    method: POST
    only_reads: true
    paths:
      - /calendar/v3/freeBusy
      - /v4/spreadsheets/{id}:getByDataFilter
      - /v4/spreadsheets/{id}/values:batchGetByDataFilter
  - name: clear or discard
    method: POST
    risk: destructive
    paths:
      - /calendar/v3/calendars/{id}/clear
      - /gmail/v1/users/{user}/messages/batchDelete
      - /gmail/v1/users/{user}/messages/{id}/trash
      - /gmail/v1/users/{user}/threads/{id}/trash
      - /v4/spreadsheets/{id}/values/{range}:clear
      - /v4/spreadsheets/{id}/values:batchClear
      - /v4/spreadsheets/{id}/values:batchClearByDataFilter
  # A batch can delete any content, and an append overwrites the cells below its table.
  - name: edits that can delete
    method: POST
    risk: destructive
    paths:
      - /v1/documents/{id}:batchUpdate
      - /v1/presentations/{id}:batchUpdate
      - /v4/spreadsheets/{id}:batchUpdate
      - /v4/spreadsheets/{id}/values/{range}:append
      - /v4/spreadsheets/{id}/values:batchUpdate
      - /v4/spreadsheets/{id}/values:batchUpdateByDataFilter
  - name: overwrite cells
    method: PUT
    risk: destructive
    paths: ["/v4/spreadsheets/{id}/values/{range}"]
  - name: documents and mail
    method: POST
    identifiers: [documentId, spreadsheetId, presentationId, threadId]
