service: TikTok
slugs: {api-tiktok: ""}
profiles:
  - name: look-ups
    method: POST
    only_reads: true
    paths: [/video/list, /video/query, /post/publish/status/fetch]
