function FindProxyForURL(url, host) {
  var inside = isPlainHostName(host) || dnsDomainIs(host, ".corp.test") || isInNet(host, "10.0.0.0", "255.0.0.0");
  return inside || shExpMatch(host, "127.*") ? "DIRECT" : "PROXY proxy.corp.test:3128";
}
