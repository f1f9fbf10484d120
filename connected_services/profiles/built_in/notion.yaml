service: Notion
slugs: {api-notion: ""}
profiles:
  - name: search and query
    method: POST
    only_reads: true
    paths: [/v1/search, "/v1/databases/{id}/query", "/v1/data_sources/{id}/query"]
  # An update is also how Notion moves a page to the trash.
  - name: replace or archive a page
    method: PATCH
    risk: destructive
    paths: ["/v1/pages/{id}", "/v1/pages/{id}/markdown"]
