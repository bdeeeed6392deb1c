#!/usr/bin/env bash
# Starts a deploy, approves its plan and reads the result, over Temporal's HTTP API. Needs curl and jq.
# Usage: TEMPORAL_HTTP=http://127.0.0.1:7243 ./deploy.sh NAMESPACE
set -euo pipefail

run="$TEMPORAL_HTTP/api/v1/namespaces/default/workflows/deploy-greeting-$(date +%s)-$RANDOM"
call() { curl --silent --show-error --fail-with-body --header 'Content-Type: application/json' "$@"; }

jq --null-input --arg namespace "$1" --arg queue "${WINDLASS_TASK_QUEUE:-windlass}" '{
  workflowType: { name: "deploy" },
  taskQueue: { name: $queue },
  input: [{
    name: "greeting",
    namespace: $namespace,
    approval: { required: 1 },
    source: { manifests: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting" }, data: { from: "curl" } }] }
  }]
}' | call --data @- "$run" > /dev/null

outcome=running
while [ "$outcome" = running ]; do
  sleep 0.5
  status=$(call --data '{}' "$run/query/status" | jq '.queryResult[0]')
  outcome=$(jq --raw-output .outcome <<< "$status")
done
if [ "$outcome" = awaiting-approval ]; then
  jq '{ input: [{ planDigest, by: "release-bot" }] }' <<< "$status" | call --data @- "$run/signal/approve" > /dev/null
fi

# Each request waits a while for the closing event, and returns none if the run is still open.
closing=
while [ -z "$closing" ]; do
  closing=$(call "$run/history?waitNewEvent=true&historyEventFilterType=HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT" |
    jq '.history.events[0] // empty')
done
outcome=$(jq --raw-output '.workflowExecutionCompletedEventAttributes.result[0].outcome // .eventType' <<< "$closing")
echo "$outcome"
[ "$outcome" = succeeded ] || [ "$outcome" = unchanged ]
