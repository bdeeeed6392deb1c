// Starts a deploy, approves its plan and reads the result, with Temporal's Go SDK.
//
// Usage: go run . NAMESPACE
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
)

const greeting = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "greeting"}, "data": {"from": "go"}}`

// The part of schemas/run-status.json that this caller reads.
type status struct {
	Outcome    string `json:"outcome"`
	PlanDigest string `json:"planDigest"`
}

func deploy(ctx context.Context, namespace string) (string, error) {
	temporal, err := client.Dial(client.Options{
		HostPort: os.Getenv("TEMPORAL_ADDRESS"),
		Logger:   temporallog.NewStructuredLogger(slog.Default()),
	})
	if err != nil {
		return "", err
	}
	defer temporal.Close()

	options := client.StartWorkflowOptions{TaskQueue: cmp.Or(os.Getenv("WINDLASS_TASK_QUEUE"), "windlass")}
	run, err := temporal.ExecuteWorkflow(ctx, options, "deploy", map[string]any{
		"name":      "greeting",
		"namespace": namespace,
		"source":    map[string]any{"manifests": greeting},
		"approval":  map[string]any{"required": 1},
	})
	if err != nil {
		return "", err
	}

	now := status{Outcome: "running"}
	for now.Outcome == "running" {
		time.Sleep(500 * time.Millisecond)
		answer, err := temporal.QueryWorkflow(ctx, run.GetID(), run.GetRunID(), "status")
		if err == nil {
			err = answer.Get(&now)
		}
		if err != nil {
			return "", err
		}
	}
	if now.Outcome == "awaiting-approval" {
		vote := map[string]string{"planDigest": now.PlanDigest, "by": "release-bot"}
		if err := temporal.SignalWorkflow(ctx, run.GetID(), run.GetRunID(), "approve", vote); err != nil {
			return "", err
		}
	}

	err = run.Get(ctx, &now)
	return now.Outcome, err
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run . NAMESPACE")
	}
	outcome, err := deploy(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
	if outcome != "succeeded" && outcome != "unchanged" {
		os.Exit(1)
	}
}
