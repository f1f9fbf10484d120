service: Lark and Feishu
# A bot's base URL stops at the host. A user's includes /open-apis.
slugs: {api-lark: "", api-feishu: "", api-lark-bot: /open-apis, api-feishu-bot: /open-apis}
profiles:
  - name: look-ups
    method: POST
    only_reads: true
    paths:
      - /bitable/v1/apps/{app}/tables/{table}/records/search
      - /bitable/v1/apps/{app}/tables/{table}/records/batch_get
      - /calendar/v4/freebusy/list
      - /contact/v3/users/batch_get_id
      - /drive/v1/metas/batch_query
      - /approval/v4/instances/query
  - name: delete in bulk
    method: POST
    risk: destructive
    paths:
      - /bitable/v1/apps/{app}/tables/batch_delete
      - /bitable/v1/apps/{app}/tables/{table}/records/batch_delete
  - name: new records
    method: POST
    identifiers:
      - /data/message_id
      - /data/chat_id
      - /data/table_id
      - /data/instance_code
      - /data/record/record_id
      - /data/document/document_id
      - /data/event/event_id
      - /data/task/guid
