// Calls csi-driver.js as an old kubelet would, with the socket's path as :authority. Several streams share
// one connection, each with padded headers that span frames, more data than a window holds, and trailers.
// usage: node grpc-client.js SOCKET
const assert = require("node:assert");
const { randomBytes } = require("node:crypto");
const { once } = require("node:events");
const http2 = require("node:http2");
const net = require("node:net");

const socket = process.argv[2];
const session = http2.connect("http://localhost", {
  createConnection: () => net.connect(socket),
  paddingStrategy: http2.constants.PADDING_STRATEGY_ALIGNED,
});

async function echo(number) {
  const [header, body] = [randomBytes(number % 2 ? 15_000 : 8).toString("hex"), randomBytes(500_000)];
  const headers = { ":method": "POST", ":path": "/lab.Echo/Stream", ":authority": socket, echo: header };
  const stream = session.request(headers, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ number }));
  const received = [];
  const [response, trailers] = [once(stream, "response"), once(stream, "trailers")];
  const end = once(stream.on("data", (chunk) => received.push(chunk)), "end");

  // The rest is held back until the first part has come round, so nothing may wait for the stream's end.
  stream.write(body.subarray(0, 100));
  await once(stream, "data");
  stream.end(body.subarray(100));

  assert.equal((await response)[0].echo, header);
  const [last] = await trailers;
  assert.deepEqual([last["grpc-status"], last.number], ["0", String(number)]);
  await end;
  assert(Buffer.concat(received).equals(body));
}

(async () => {
  for (const round of [[0, 1, 2], [3, 4, 5]]) await Promise.all(round.map(echo));
  console.log("every stream came back whole");
  session.close();
})();
