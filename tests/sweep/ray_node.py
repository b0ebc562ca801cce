"""Runs one Ray node with one core on loopback: `ray_node.py TEMP [HEAD_ADDRESS]`.

It prints the head's address, and lives until its standard input closes. `ray start` does not
serve, as it can be kept neither on loopback nor from asking the clouds' metadata services.
"""

import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

from knucklebones_training.sweep.cluster import NO_TPU, loopback_only

if __name__ == "__main__":
    temp, *head = sys.argv[1:]
    with loopback_only():
        parameters = RayParams(
            gcs_address=head[0] if head else None,
            node_ip_address="127.0.0.1",
            num_cpus=1,
            resources=dict(NO_TPU),
            object_store_memory=100 * 2**20,
            include_dashboard=False,
            no_monitor=True,
            temp_dir=temp,
        )
        node = Node(parameters, head=not head)
    print(node.gcs_address, flush=True)
    sys.stdin.read()
