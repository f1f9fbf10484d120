service: IFTTT
slugs: {api-ifttt: "", api-ifttt-mcp: ""}
profiles:
  # What an applet does cannot be seen from here.
  - name: applets and tools
    method: POST
    risk: destructive
    paths: [/trigger/*, /tools/*]
