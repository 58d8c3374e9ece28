// The suite's servers listen on every interface. Loaded first, this keeps them to loopback.
// It names no host to listen(), which would then return before the port is known.
import net from "node:net";

const listen = net.Server.prototype._listen2;
net.Server.prototype._listen2 = function (address, port, family, ...rest) {
  return listen.call(this, address ?? "127.0.0.1", port, address ? family : 4, ...rest);
};
