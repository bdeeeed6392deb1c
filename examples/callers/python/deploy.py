"""Starts a deploy, approves its plan and reads the result, with Temporal's Python SDK.

Usage: pip install -r requirements.txt && python deploy.py NAMESPACE
"""

import asyncio
import os
import sys
import uuid

from temporalio.client import Client

GREETING = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "greeting"}, "data": {"from": "python"}}


async def deploy(namespace: str) -> str:
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
    run = await client.start_workflow(
        "deploy",
        {"name": "greeting", "namespace": namespace, "source": {"manifests": [GREETING]}, "approval": {"required": 1}},
        id=f"deploy-greeting-{uuid.uuid4()}",
        task_queue=os.environ.get("WINDLASS_TASK_QUEUE", "windlass"),
    )

    while (status := await run.query("status"))["outcome"] == "running":
        await asyncio.sleep(0.5)
    if status["outcome"] == "awaiting-approval":
        await run.signal("approve", {"planDigest": status["planDigest"], "by": "release-bot"})

    return (await run.result())["outcome"]


outcome = asyncio.run(deploy(sys.argv[1]))
print(outcome)
sys.exit(0 if outcome in ("succeeded", "unchanged") else 1)
