"""Run a Ray cluster of two one-core nodes on loopback, until standard input closes."""

import sys

from scenecap.cluster.connection import on_loopback

with on_loopback():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        head = cluster.add_node(include_dashboard=False, temp_dir=sys.argv[1])
        cluster.add_node()
        print(head.gcs_address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
