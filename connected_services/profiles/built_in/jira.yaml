service: Jira
# NyxID has no entry of its own for Jira. This fits one that an operator adds.
slugs: {"*jira*": ""}
profiles:
  - name: search
    method: POST
    only_reads: true
    paths: ["/rest/api/{version}/search", "/rest/api/{version}/search/jql"]
  - name: new issues
    method: POST
    identifiers: [key]
    paths: ["*/issue"]
