# Deployments for a Prefect work pool whose workers have ragenta-batch installed.
# docs/schedules.md has the commands. Keys belong in the worker's environment, never in here.
name: ragenta
# The flows come from the installed package, so there is no code to build, push or pull.
build: []
push: []
pull:
  - prefect.deployments.steps.set_working_directory: {directory: .}

definitions:
  work_pool: &work_pool
    name: ragenta
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  flags: &flags
    corpus: "{{ $CORPUS }}"

deployments:
  - name: watch
    entrypoint: ragenta.flows.deployments.watch_flow
    parameters:
      watch: "{{ $INBOX }}"
      out: "{{ $RUNS }}"
      flags: *flags
    schedules:
      - {cron: "*/5 * * * *", timezone: UTC}
    # A tick that comes while the last one is at work is dropped. The next finds what it missed.
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    work_pool: *work_pool

  - name: backfill
    entrypoint: ragenta.flows.deployments.backfill_flow
    parameters:
      source: "{{ $INBOX }}"
      out: "{{ $RUNS }}"
      flags: *flags
    work_pool: *work_pool
