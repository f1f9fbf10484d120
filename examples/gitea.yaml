# Puts a local Gitea behind the sandbox. docs/operators/sandbox.md has the steps.
services:
  - slug: gitea
    label: Gitea
    base_url: http://127.0.0.1:3000/api/v1
    auth:
      header: Authorization
      prefix: token
      env: GITEA_TOKEN
    openapi: gitea.json
