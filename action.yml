name: rocm-triage
description: Labels ROCm issues, answers them in one comment, reproduces them on the reported GPU and reports weekly.
branding:
  icon: cpu
  color: red

inputs:
  mode:
    description: "`label` (labels and the comment), `repro` (also one-click runs) or `report` (the weekly report)."
    default: label
  live:
    description: Write to GitHub. Otherwise the configuration's `mode` decides, and the default is a draft in the summary.
    default: "false"
  config:
    description: The configuration's path. By default `rocm-triage.toml`, if it was checked out.
    default: ""
  issue:
    description: The number of an issue to handle on a manual run, however old it is.
    default: ""
  wait-minutes:
    description: How long to wait for runs and for rate limits. Keep it under the job's `timeout-minutes`.
    default: "120"
  token:
    description: Needs to write issues, and to write actions in the repository of a `github-actions` runner.
    default: ${{ github.token }}
  app-id:
    description: Work as this GitHub App, in place of `token`. The job renews the App's tokens, which last an hour.
    default: ""
  private-key:
    description: The App's private key, from a secret.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.12"
        update-environment: false

    - id: keys
      shell: bash
      run: |
        # A cache from another version could hold another model, or a store that this one cannot open.
        cd "$GITHUB_ACTION_PATH"
        version=$(cat pyproject.toml data/store/*.py data/models/* classifiers/models/encoder.py 2>/dev/null | sha256sum) || true
        echo "prefix=rocm-triage-$RUNNER_OS-$RUNNER_ARCH-${version:0:16}" >>"$GITHUB_OUTPUT"

    - id: packages
      name: Restore the packages
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/rocm-triage/packages
        key: ${{ steps.keys.outputs.prefix }}-packages

    - id: encoder
      name: Restore the encoder
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/rocm-triage/encoder
        key: ${{ steps.keys.outputs.prefix }}-encoder

    - name: Restore the store
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/rocm-triage/store
        key: ${{ steps.keys.outputs.prefix }}-store-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.keys.outputs.prefix }}-store-

    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PIP_CACHE_DIR: ${{ runner.temp }}/rocm-triage/packages
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/rocm-triage/venv"
        "$RUNNER_TEMP/rocm-triage/venv/bin/pip" install --quiet --no-compile "$GITHUB_ACTION_PATH"

    - id: run
      name: Run
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        HF_HOME: ${{ runner.temp }}/rocm-triage/encoder
        APP_ID: ${{ inputs.app-id }}
        PRIVATE_KEY: ${{ inputs.private-key }}
        MODE: ${{ inputs.mode }}
        LIVE: ${{ inputs.live }}
        CONFIG: ${{ inputs.config }}
        ISSUE: ${{ inputs.issue }}
        WAIT_MINUTES: ${{ inputs.wait-minutes }}
      run: |
        mkdir -p "$RUNNER_TEMP/rocm-triage/store"
        options=(--mode="$MODE" --wait-minutes="$WAIT_MINUTES" --db="$RUNNER_TEMP/rocm-triage/store/rocm-triage.db")
        [ "$LIVE" != true ] || options+=(--live)
        [ -z "$CONFIG" ] || options+=(--config="$CONFIG")
        [ -z "$APP_ID" ] || options+=(--app-id="$APP_ID")
        [ -z "$PRIVATE_KEY" ] || export GITHUB_APP_PRIVATE_KEY="$PRIVATE_KEY"
        [ -z "$ISSUE" ] || options+=(--issue="$ISSUE")
        "$RUNNER_TEMP/rocm-triage/venv/bin/rocm-triage" action "${options[@]}"

    # GitHub lets no run for an issue's event save a cache. A sync that failed halfway is worth keeping.
    - name: Save the store
      if: ${{ !cancelled() && !github.event.issue && !inputs.issue }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/rocm-triage/store
        key: ${{ steps.keys.outputs.prefix }}-store-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Save the packages
      if: ${{ !github.event.issue && steps.packages.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/rocm-triage/packages
        key: ${{ steps.keys.outputs.prefix }}-packages

    # An entry cannot be changed, so it is saved only by a run that has loaded the encoder.
    - name: Save the encoder
      if: ${{ steps.run.outputs.encoder == 'true' && steps.encoder.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/rocm-triage/encoder
        key: ${{ steps.keys.outputs.prefix }}-encoder
