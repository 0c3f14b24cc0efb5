"""Run a Ray cluster of two one-core nodes on loopback, until standard input closes."""

import os
import sys

from scenecap.cluster.connection import on_loopback

# Not `temp_dir`: Ray would still note its address in the shared folder, which may not exist.
os.environ["RAY_TMPDIR"] = sys.argv[1]

with on_loopback():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        head = cluster.add_node(include_dashboard=False)
        cluster.add_node()
        print(head.gcs_address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
