//! The loop, the API that the CLI and the tray call, and its local socket.
