service: Notion
slugs: {api-notion: ""}
profiles:
  - name: search and query
    method: POST
    only_reads: true
    paths: [/v1/search, "/v1/databases/{id}/query", "/v1/data_sources/{id}/query"]
