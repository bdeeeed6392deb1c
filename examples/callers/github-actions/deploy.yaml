# Comments each pull request with its plan, and deploys what lands on main.
# The runner holds no cluster credentials: only access to Temporal and to the artifact store.
name: deploy

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  TEMPORAL_ADDRESS: ${{ vars.TEMPORAL_ADDRESS }}
  TEMPORAL_NAMESPACE: ${{ vars.TEMPORAL_NAMESPACE }}
  WINDLASS_STORE: ${{ vars.WINDLASS_STORE }} # s3://bucket/prefix
  WINDLASS_PACKAGE: ${{ vars.WINDLASS_PACKAGE }} # where your tarball from `npm pack` is served
  WINDLASS_USER: ${{ github.actor }}

jobs:
  plan:
    # Pull requests from forks get no secrets.
    if: github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm install --global "$WINDLASS_PACKAGE"
      - name: Plan
        run: windlass plan prod --markdown > "$RUNNER_TEMP/plan.md"
        env:
          TEMPORAL_API_KEY: ${{ secrets.TEMPORAL_API_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.STORE_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.STORE_SECRET_ACCESS_KEY }}
      - name: Comment
        # A blocked plan fails the step above, and is the one most worth reading.
        if: ${{ !cancelled() }}
        run: |
          if [ -s "$RUNNER_TEMP/plan.md" ]; then
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md"
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm install --global "$WINDLASS_PACKAGE"
      - name: Deploy
        # If the runner dies, running the job again follows the same deploy and starts no second one.
        run: windlass deploy prod --id "deploy-prod-$GITHUB_RUN_ID"
        env:
          TEMPORAL_API_KEY: ${{ secrets.TEMPORAL_API_KEY }}
          AWS_ACCESS_KEY_ID: ${{ secrets.STORE_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.STORE_SECRET_ACCESS_KEY }}
