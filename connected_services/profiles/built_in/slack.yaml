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
    paths: [/*.delete, /chat.deleteScheduledMessage, /users.deletePhoto]
  - name: revoke access
    risk: destructive
    paths: [/admin.users.remove, /apps.uninstall, /auth.revoke]
  - name: other changes
    risk: write
    paths:
      [
        /*.add, /*.addAlias, /*.addChannels, /*.addGroup, /*.addTeams, /*.approve, /*.archive,
        /*.assign, /*.close, /*.complete, /*.convertToPrivate, /*.create, /*.deny, /*.disable,
        /*.disconnectShared, /*.enable, /*.end, /*.invalidate, /*.invite, /*.join, /*.kick,
        /*.leave, /*.mark, /*.open, /*.remove, /*.removeChannels, /*.removeGroup, /*.rename,
        /*.request, /*.reset, /*.restrict, /*.share, /*.unarchive, /*.update, /chat.unfurl,
        /admin.conversations.set*, /admin.teams.settings.set*, /admin.users.set*,
        /conversations.set*, /dnd.end*, /dnd.set*, /files.completeUploadExternal,
        /files.revokePublicURL, /files.sharedPublicURL, /files.upload, /users.profile.set,
        /users.set*, /views.publish, /views.push, /workflows.step*, /workflows.updateStep,
      ]
  - name: messages
    risk: write
    identifiers: [channel]
    paths: [/chat.post*, /chat.update, /chat.meMessage, /chat.scheduleMessage]
  - name: new conversations
    risk: write
    identifiers: [/channel/id]
    paths: [/conversations.create, /conversations.open]
