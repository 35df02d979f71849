"""dora's other keys: those that change nothing here, and those that are refused, with the fix."""

_RESTARTS = "remove it, as Benchside watches and restarts the nodes itself"
_INSTALL = "install the node, and give its file as `path`"
_PROGRAM = "write it as a program, and give that as `path`"
_LOCAL = "remove it, as every node runs on this machine"
_PLAIN = "remove it, and send plain Arrow arrays from the node"

IGNORED_AT_TOP = ("strict_types", "health_check_interval")
REFUSED_AT_TOP = {
    "env": "give each of your nodes its own `env`",
    "deploy": _LOCAL,
    "debug": "remove it, as every topic is recorded",
    "exit_when_nodes_finish": "remove it, as the graph runs until its campaign ends",
}

IGNORED = (
    *("name", "description", "build", "pattern", "output_metadata"),
    *("min_log_level", "max_log_size", "max_rotated_files"),
)
INSTEAD_OF_PATH = {
    **dict.fromkeys(("operator", "operators", "ros2"), _PROGRAM),
    **dict.fromkeys(("git", "hub"), _INSTALL),
    "module": "write its nodes out in this file",
}
REFUSED = {
    **INSTEAD_OF_PATH,
    **dict.fromkeys(("branch", "tag", "rev"), _INSTALL),
    **dict.fromkeys(("restart_policy", "max_restarts", "restart_window"), _RESTARTS),
    **dict.fromkeys(("restart_delay", "max_restart_delay", "finish_grace_secs"), _RESTARTS),
    **dict.fromkeys(("health_check_timeout", "startup_timeout"), _RESTARTS),
    **dict.fromkeys(("output_framing", "shared_memory_pool_size"), _PLAIN),
    **dict.fromkeys(("send_stdout_as", "send_logs_as"), "remove it, and read the node's log"),
    "deploy": _LOCAL,
    "cpu_affinity": "remove it, or start the node through taskset",
    "params": "set parameters in the profile",
    "path_sha256": "remove it, as a campaign freezes every file by hash",
}

OF_INPUT = ("source", "queue_size", "queue_policy")
REFUSED_IN_INPUT = {"input_timeout": "remove it, and set simulator.silence_s in the profile"}
