service: Anthropic
slugs: {llm-anthropic: ""}
profiles:
  - name: count tokens
    method: POST
    only_reads: true
    paths: [/messages/count_tokens]
