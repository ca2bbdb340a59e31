//! Paths, ports and variables on which a sandbox and whoever starts it must agree.

pub const WORKSPACE: &str = "/workspace";
pub const HOME: &str = "/home/agent";
/// Where results that are too long to show are kept.
pub const OUTPUT_DIR: &str = "/tmp/ax-output";

/// The folder of the workspace that shows the agent's own repository.
pub const AGENT_FOLDER: &str = ".ax";
/// Folders that are not saved: those of these names, and those with a file of one of these names in them.
pub const REBUILDABLE_FOLDERS: [&str; 6] =
    ["node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
pub const REBUILDABLE_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

/// The git sidecar's port on a pod's loopback.
pub const SIDECAR_PORT: u16 = 9099;
pub const SIDECAR_PORT_VAR: &str = "AX_GIT_SIDECAR_PORT";
/// Only the sidecar has these: its repositories, the workspace's URL, and a token with this audience.
pub const GIT_DIR: &str = "/var/lib/ax-git";
pub const WORKSPACE_REPO_VAR: &str = "WORKSPACE_REPO_URL";
pub const GIT_TOKEN_AUDIENCE: &str = "ax-git";

/// The host's `/internal/*` routes. A local sandbox has the same port on its own loopback.
pub const INTERNAL_PORT: u16 = 8081;
/// The web proxy, at the same address.
pub const WEB_PROXY_PORT: u16 = 3128;
/// That address in a local sandbox. It is one that nothing else uses, so that it alone can be kept from the proxy.
pub const BRIDGE_ADDRESS: std::net::Ipv4Addr = std::net::Ipv4Addr::new(127, 97, 120, 1);
/// Open to every pod but the sandboxes: one that reaches it knows that no policy confines it.
pub const PROBE_PORT: u16 = 8082;

/// Where a local sandbox finds the host's IPC socket, and the sockets that serve `/internal/*` and the web proxy.
pub const IPC_SOCKET: &str = "/run/ax/ipc.sock";
pub const INTERNAL_SOCKET: &str = "/run/ax/internal.sock";
pub const WEB_PROXY_SOCKET: &str = "/run/ax/web-proxy.sock";

/// The URL of the internal port. An agent that has it runs in a pod; one without it, locally.
pub const HOST_URL_VAR: &str = "AX_HOST_URL";
/// Set to `false` in a pod that may serve without proof of isolation.
pub const REQUIRE_ISOLATION_VAR: &str = "AX_REQUIRE_NETWORK_ISOLATION";

/// A pod's projected service account token, and the only audience for which it is good.
pub const POD_TOKEN_DIR: &str = "/var/run/secrets/ax";
pub const POD_TOKEN_FILE: &str = "token";
pub const POD_TOKEN_AUDIENCE: &str = "ax-host";

/// Exists once the pod has proved its isolation and waits for work.
pub const READY_FILE: &str = "/tmp/.ax-ready";
/// The agent's exit status when it could reach the probe port.
pub const EXIT_NOT_ISOLATED: u8 = 78;
