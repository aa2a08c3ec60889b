# Copy to .github/workflows/. The history travels in the Actions cache, and pull requests only read it.
# Start it once by hand with `first_night` ticked. Do not let untrusted pull requests reach your own runners.
name: performance
on:
  schedule:
    - cron: "0 3 * * *"
  pull_request:
  workflow_dispatch:
    inputs:
      first_night:
        description: Pass although there is no history yet
        type: boolean
permissions:
  contents: read
concurrency: performance-${{ github.ref }}

jobs:
  gate:
    runs-on: [self-hosted, gpu]
    env:
      BRANCH: ${{ github.ref_name }}
      BASE: ${{ github.base_ref }}
      ALLOW_NEW: ${{ inputs.first_night && '--allow-new' || '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for the merge base
      - uses: actions/cache/restore@v4
        with:
          path: warpmark.db
          key: warpmark-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warpmark-
      - run: cmake --preset release && cmake --build --preset release --target warpmark
      - name: Measure and judge
        run: |
          build/release/bin/warpmark run --suite nightly --require gpu --branch "$BRANCH" || status=$?
          build/release/bin/warpmark check ${BASE:+--base "origin/$BASE"} ${ALLOW_NEW:+"$ALLOW_NEW"} --markdown check.md || status=$?
          cat check.md >>"$GITHUB_STEP_SUMMARY"
          build/release/bin/warpmark prune
          exit "${status:-0}"
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
        with:
          path: warpmark.db
          key: warpmark-${{ github.run_id }}-${{ github.run_attempt }}
