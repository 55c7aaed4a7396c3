"""Scripts and jobs on a Ray cluster.

    runner, connection (this process) -> agent (a child process) -> node (on a worker)

Ray is only ever loaded in the agent, because it takes over signals, keeps global state, and ends its whole process when
it loses the cluster. The agent is given no key. When the connection closes for any reason, the agent cancels its work.
"""
