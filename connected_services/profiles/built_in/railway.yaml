service: Railway
slugs: {api-railway: ""}
profiles:
  # One path takes queries and the mutations that remove infrastructure.
  - name: GraphQL
    method: POST
    risk: destructive
    paths: [/graphql/v2]
