-- For wrk, on one thread. Arguments: a bearer token, a JSON-RPC message, and text that every
-- answer must hold. The last line printed is a JSON report.

local load_thread

function setup(thread)
  load_thread = thread
end

function init(args)
  message, expected, wrong, sent = args[2], args[3], 0, 0
  run = tostring(os.time())
  wrk.method = "POST"
  wrk.headers["Authorization"] = "Bearer " .. args[1]
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Accept"] = "application/json, text/event-stream"
  wrk.headers["MCP-Protocol-Version"] = "2025-06-18"
end

function request()
  sent = sent + 1
  return wrk.format(nil, nil, nil, (message:gsub("@unique@", run .. "-" .. sent)))
end

function response(status, headers, body)
  if status ~= 200 or not body:find(expected, 1, true) then
    wrong = wrong + 1
    if wrong == 1 then print("First wrong answer: " .. status .. " " .. body:sub(1, 600)) end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"answered": %d, "microseconds": %d, "p50": %d, "p99": %d, "wrong": %d, "errors": %d}',
    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
    load_thread:get("wrong"), errors.connect + errors.read + errors.write + errors.timeout
  ))
end
