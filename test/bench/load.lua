local requests, sent = {}, 0

function init(args)
  for line in io.lines(args[1]) do
    local path, body = line:match("([^\t]+)\t(.+)")
    table.insert(requests, wrk.format(body and "POST" or "GET", path or line, nil, body))
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("result %d %d %d %d", summary.requests, e.connect + e.read + e.write + e.status + e.timeout,
    summary.duration * 1000, latency:percentile(99) * 1000))
end
