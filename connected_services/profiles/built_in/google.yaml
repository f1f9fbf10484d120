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
  - name: documents and mail
    method: POST
    identifiers: [documentId, spreadsheetId, presentationId, threadId]
