service: Reddit
slugs: {api-reddit: ""}
profiles:
  - name: delete
    method: POST
    risk: destructive
    paths: [/api/del, /api/del.json, /api/del_msg, /api/del_msg.json]
  - name: new posts
    method: POST
    identifiers: [/json/data/name]
    paths: [/api/submit]
