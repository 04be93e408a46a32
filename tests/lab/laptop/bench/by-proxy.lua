wrk.path = "http://127.0.0.1:18080/small"
wrk.headers["Host"] = "127.0.0.1:18080"
