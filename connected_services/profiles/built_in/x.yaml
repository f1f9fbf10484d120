service: X
slugs: {api-twitter: ""}
profiles:
  - name: new records
    method: POST
    identifiers: [/data/id, /data/dm_event_id, /data/dm_conversation_id]
