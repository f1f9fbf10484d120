service: Slack
slugs: {api-slack*: ""}
profiles:
  - name: look-ups
    method: POST
    only_reads: true
    paths:
      - /auth.test
      - /conversations.history
      - /conversations.info
      - /conversations.list
      - /conversations.members
      - /conversations.replies
      - /search.messages
      - /users.info
      - /users.list
      - /users.lookupByEmail
  # The path names the action, and Slack takes a GET for it too, so these name no method.
  - name: delete
    risk: destructive
    paths: ["/*.delete", /chat.deleteScheduledMessage]
  - name: messages
    risk: write
    identifiers: [channel]
    paths: [/chat.post*, /chat.update, /chat.meMessage, /chat.scheduleMessage]
  - name: new conversations
    risk: write
    identifiers: [/channel/id]
    paths: [/conversations.create, /conversations.open]
