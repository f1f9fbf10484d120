service: Discord
slugs: {api-discord*: ""}
profiles:
  - name: delete in bulk
    method: POST
    risk: destructive
    paths: ["/channels/{id}/messages/bulk-delete", "/guilds/{id}/prune"]
