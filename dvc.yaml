# The pipeline. `resolve` turns params.yaml into one file for each stage, holding its settings and digests of its
# code, models and input files. A change therefore reruns the stages that it affects, and no others.
stages:
  resolve:
    cmd: exec sh stages/python stages/resolve.py
    always_changed: true
    params:
      - params.yaml:
    outs:
      - resolved

  generate:
    cmd: exec sh stages/python stages/generate.py
    deps:
      - stages/generate.py
      - resolved/generate.json
    outs:
      - data/problems
      - data/probes
      - data/responses/generate.jsonl.gz

  teach:
    cmd: exec sh stages/python stages/teach.py
    deps:
      - stages/teach.py
      - resolved/teach.json
      - data/problems/train.parquet
      - data/problems/examples.parquet
    outs:
      - data/traces.parquet
      - data/responses/teach.jsonl.gz

  clean:
    cmd: exec sh stages/python stages/clean.py
    deps:
      - stages/clean.py
      - resolved/clean.json
      - data/problems
      - data/traces.parquet
    outs:
      - data/cleaned

  validate:
    cmd: exec sh stages/python stages/validate.py
    deps:
      - stages/validate.py
      - resolved/validate.json
      - data/problems
      - data/probes
      - data/cleaned
    outs:
      - data/gates.json
      - reports/gates

  train:
    cmd: exec sh stages/python stages/train.py
    deps:
      - stages/train.py
      - resolved/train.json
      - data/gates.json
      - data/cleaned/kept.parquet
      - data/cleaned/fit.json
      - data/problems/validation.parquet
      - data/problems/rl.parquet
      - data/probes/train.parquet
      - data/probes/validation.parquet
    outs:
      - models/student
      - models/before_rl
      - models/history.json

  evaluate_references:
    cmd: exec sh stages/python stages/evaluate_references.py
    deps:
      - stages/evaluate_references.py
      - resolved/evaluate_references.json
      - data/cleaned/fit.json
      - data/problems/test.parquet
      - data/problems/validation.parquet
      - data/problems/examples.parquet
      - data/probes/test.parquet
      - data/probes/validation.parquet
      - data/probes/answers.parquet
      - data/probes/text.parquet
    outs:
      - evaluations/references
      - data/responses/evaluate_references.jsonl.gz

  evaluate_student:
    cmd: exec sh stages/python stages/evaluate_student.py
    deps:
      - stages/evaluate_student.py
      - resolved/evaluate_student.json
      - data/cleaned/fit.json
      - models/student
      - models/before_rl
      - data/problems
      - data/probes
    outs:
      - evaluations/student
      - evaluations/before_rl

  report:
    cmd: exec sh stages/python stages/report.py
    deps:
      - stages/report.py
      - resolved/report.json
      - data/problems
      - data/cleaned
      - data/gates.json
      - models/history.json
      - evaluations/references
      - evaluations/student
      - evaluations/before_rl
    outs:
      - reports/index.html
      - reports/plots
    metrics:
      - reports/metrics.json

plots:
  - reports/plots/loss.json:
      x: step
      y: loss
  - reports/plots/accuracy.json:
      template: bar_horizontal
      x: accuracy
      y: scored
