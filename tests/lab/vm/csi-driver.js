// As much of a CSI driver and its registrar as it takes to register, on Node's own HTTP/2 server.
// usage: node csi-driver.js DRIVER_SOCKET [ADVERTISED_SOCKET REGISTRATION_SOCKET]
const { createServer } = require("node:http2");

const [socket, advertised, registration] = process.argv.slice(2);
const NAME = "csi.lab.test";

// A gRPC message whose protobuf fields 1, 2, ... are these short strings.
function message(...strings) {
  const fields = strings.flatMap((text, at) => [((at + 1) << 3) | 2, text.length, ...Buffer.from(text)]);
  return Buffer.from([0, 0, 0, 0, fields.length, ...fields]);
}

const answers = {
  "/pluginregistration.Registration/GetInfo": () => message("CSIPlugin", NAME, advertised, "1.0.0"),
  "/csi.v1.Node/NodeGetInfo": () => message("vm"),
};

function serve(stream, headers) {
  const path = headers[":path"];
  console.log(path, headers[":authority"]);
  stream.on("error", () => {});
  let trailers = {};
  stream.on("trailers", (sent) => (trailers = sent));
  stream.on("wantTrailers", () => stream.sendTrailers({ ...trailers, "grpc-status": "0" }));
  const reply = { "content-type": "application/grpc", echo: headers.echo ?? "" };
  stream.respond(reply, { waitForTrailers: true });
  if (path === "/lab.Echo/Stream") return stream.pipe(stream);
  stream.resume().on("end", () => stream.end((answers[path] ?? message)()));
}

// The table's odd size makes a client resize its own, which the bridge has to follow.
const listen = (path, then) =>
  createServer({ settings: { headerTableSize: 512 } }).on("stream", serve).listen(path, then);
listen(socket, () => registration && listen(registration));
