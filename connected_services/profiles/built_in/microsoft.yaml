service: Microsoft Graph
slugs: {api-microsoft: ""}
profiles:
  - name: look-ups
    method: POST
    only_reads: true
    paths:
      - /search/query
      - /directoryObjects/getByIds
      - /me/calendar/getSchedule
      - /me/findMeetingTimes
      - /users/{user}/calendar/getSchedule
      - /users/{user}/findMeetingTimes
  - name: delete for good
    method: POST
    risk: destructive
    paths: ["*/permanentDelete"]
