-- For wrk, on one thread. Arguments: a JSON-RPC message, and text that every answer must hold.
-- The last line printed is a JSON report.

local load_thread

function setup(thread)
  load_thread = thread
end

function init(args)
  wrk.method, wrk.body, expected, wrong = "POST", args[1], args[2], 0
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
