# Labels each issue and keeps one comment on it. Use this or `rocm-triage serve`, never both.
name: Triage

on:
  issues:
    types: [opened, edited, closed, reopened, labeled, unlocked]
  issue_comment:
    types: [created, edited, deleted]
  schedule:
    - cron: "23 */3 * * *" # for the job `refresh`
  workflow_dispatch:
    inputs:
      issue:
        description: The number of an issue to triage; empty only refreshes the cache
        required: false

permissions: {}

jobs:
  triage:
    name: Triage
    if: ${{ (github.event.issue || inputs.issue) && !github.event.issue.pull_request }}
    runs-on: ubuntu-latest
    timeout-minutes: 355
    permissions:
      actions: read # for the log of a job that an issue links
      contents: read # for rocm-triage.toml
      issues: write # for the labels and the comment
    # One job at a time for an issue. A waiting job may be replaced by a newer one, which reads all that it would have.
    concurrency:
      group: rocm-triage-issue-${{ github.event.issue.number || inputs.issue }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          sparse-checkout: .github # and the files at the top
          persist-credentials: false
      - uses: OWNER/rocm-triage@REF
        with:
          mode: label # for one-click runs: repro, with [[runners]] in rocm-triage.toml
          issue: ${{ inputs.issue }}
          wait-minutes: 340 # longer than a runner's own time limit, which is the one that should end a job

  # Refreshes the cached encoder, and the store in which related issues are found. It touches no issue.
  refresh:
    name: Refresh
    if: ${{ !github.event.issue && !inputs.issue }}
    runs-on: ubuntu-latest
    timeout-minutes: 135
    permissions:
      actions: write # to repeat the runs that an outage failed, and to delete the older copies of the store
      contents: read # for rocm-triage.toml
      issues: read # for the store
    concurrency:
      group: rocm-triage-refresh
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          sparse-checkout: .github # and the files at the top
          persist-credentials: false
      - uses: OWNER/rocm-triage@REF
