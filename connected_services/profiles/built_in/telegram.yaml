service: Telegram
slugs: {api-telegram-bot: ""}
profiles:
  # Not getUpdates: its offset discards the updates before it.
  - name: look-ups
    method: POST
    only_reads: true
    paths: [/getMe, /getChat, /getChatMember, /getChatAdministrators, /getFile, /getWebhookInfo]
  # The path names the action, and Telegram takes a GET for it too, so these name no method.
  - name: delete
    risk: destructive
    paths: [/delete*]
  - name: messages
    risk: write
    identifiers: [/result/message_id]
    paths: [/send*, /edit*, /forwardMessage, /copyMessage]
