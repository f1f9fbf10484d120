service: GitHub
slugs: {api-github: "", api-github-pat: ""}
profiles:
  # Not /graphql, which takes mutations too.
  - name: look-ups and previews
    method: POST
    only_reads: true
    paths:
      - /markdown
      - /markdown/raw
      - /orgs/{org}/attestations/bulk-list
      - /users/{user}/attestations/bulk-list
      - /repos/{owner}/{repo}/releases/generate-notes
  - name: delete, revoke or give away
    method: POST
    risk: destructive
    paths:
      - /credentials/revoke
      - /orgs/{org}/attestations/delete-request
      - /users/{user}/attestations/delete-request
      - /repos/{owner}/{repo}/transfer
