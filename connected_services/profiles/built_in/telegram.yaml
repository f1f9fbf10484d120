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
  # In a supergroup, a ban also deletes the member's messages.
  - name: ban
    risk: destructive
    paths: [/ban*]
  - name: other changes
    risk: write
    paths:
      [
        /add*, /answer*, /approve*, /close*, /copy*, /create*, /decline*, /export*, /forward*,
        /leave*, /logOut, /pin*, /promote*, /refund*, /remove*, /reopen*, /replace*, /restrict*,
        /revoke*, /set*, /stop*, /unban*, /unpin*, /upload*,
      ]
  - name: messages
    risk: write
    identifiers: [/result/message_id]
    paths: [/send*, /edit*, /forwardMessage, /copyMessage]
