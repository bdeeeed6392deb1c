"""Starts a deploy through `windlass serve`, approves its plan and reads the result, with a generated client.

Usage, with WINDLASS_SERVER and WINDLASS_TOKEN set:

    pip install -r requirements.txt
    openapi-python-client generate --url "$WINDLASS_SERVER/openapi.json" --meta none
    python deploy.py NAMESPACE
"""

import os
import sys
import time
import uuid

from windlass_client import AuthenticatedClient
from windlass_client.api.runs import approve, deploy, get_run
from windlass_client.models import ApprovalRuleInput, DeployInput, Outcome, Problem, Run, SourceInput, VoteInput

GREETING = """
apiVersion: v1
kind: ConfigMap
metadata: { name: greeting }
data: { from: python-http }
"""

client = AuthenticatedClient(os.environ["WINDLASS_SERVER"], os.environ["WINDLASS_TOKEN"])


def checked(answer: Run | Problem) -> Run:
    if isinstance(answer, Problem):
        sys.exit(f"{answer.type_}: {answer.detail}")
    return answer


request = DeployInput(
    id=f"deploy-greeting-{uuid.uuid4()}",
    name="greeting",
    namespace=sys.argv[1],
    source=SourceInput(manifests=GREETING),
    approval=ApprovalRuleInput(required=1),
)
run = checked(deploy.sync(client=client, body=request))

while run.outcome in (Outcome.RUNNING, Outcome.AWAITING_APPROVAL):
    if run.you.may_approve:
        checked(approve.sync(run.id, client=client, body=VoteInput(plan_digest=run.plan_digest)))
    time.sleep(0.5)
    run = checked(get_run.sync(run.id, client=client))

print(run.outcome)
sys.exit(0 if run.outcome in (Outcome.SUCCEEDED, Outcome.UNCHANGED) else 1)
