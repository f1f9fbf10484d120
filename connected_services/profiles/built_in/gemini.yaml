service: Google AI
slugs: {llm-google-ai: ""}
profiles:
  - name: count tokens
    method: POST
    only_reads: true
    paths: ["/models/{model}:countTokens"]
