# Stores and models are `persist`, since DVC would otherwise delete them before a run that could
# have gone on from them; and not `cache`d, since DVC would copy every shard.
stages:
  sample:
    cmd: coatt sample --out work/sample --params params.yaml:sample
    params: [sample]
    deps:
      - data/sample.py
    outs:
      - work/sample: { cache: false, persist: true }

  # It takes a moment, and always runs. Its lists change only when a file that params.yaml names does.
  inputs:
    cmd:
      - coatt list-inputs params.yaml:extract --out "${out}/inputs/extract.txt"
      - coatt list-inputs params.yaml:describe --out "${out}/inputs/describe.txt"
      - coatt list-inputs params.yaml:train --out "${out}/inputs/train.txt"
      - coatt list-inputs params.yaml:evaluate --out "${out}/inputs/evaluate.txt"
    always_changed: true
    deps:
      - ${extract.images}
    outs:
      - ${out}/inputs/extract.txt: { cache: false }
      - ${out}/inputs/describe.txt: { cache: false }
      - ${out}/inputs/train.txt: { cache: false }
      - ${out}/inputs/evaluate.txt: { cache: false }

  extract:
    cmd: extract-features --out "${out}/feats.h5" --switch --params params.yaml:extract
    params: [extract]
    deps:
      - ${out}/inputs/extract.txt
      - data
      - extract
      - pipeline/stages/extraction.py
      - pipeline/stages/store_labels.py
      - pipeline/stages/text_side.py
      - pipeline/stages/update.py
    outs:
      - ${out}/feats.h5: { cache: false, persist: true }
      - ${out}/feats.shards: { cache: false, persist: true }

  describe:
    cmd: coatt describe --feats "${out}/feats.h5" --out "${out}/descriptions.csv" --params params.yaml:describe
    params: [describe]
    deps:
      - ${out}/feats.h5
      - ${out}/inputs/describe.txt
      - data
      - extract/encoders
      - extract/networks
      - extract/runtimes
      - train
      - pipeline/ask
    outs:
      - ${out}/descriptions.csv: { cache: false }

  # With too few labels, this stage and the next use the untrained model.
  train:
    cmd: train-coatt --feats "${out}/feats.h5" --out "${out}/model" --if-labelled --params params.yaml:train
    params: [train]
    deps:
      - ${out}/feats.h5
      - ${out}/inputs/train.txt
      - data
      - extract/encoders
      - extract/networks
      - extract/runtimes
      - train
      - pipeline/stages/training.py
    outs:
      - ${out}/model: { cache: false, persist: true }

  evaluate:
    cmd: >-
      coatt evaluate --feats "${out}/feats.h5" --metrics-out "${out}/metrics.json" --if-labelled
      --params params.yaml:train --params params.yaml:evaluate
    params: [train, evaluate]
    deps:
      - ${out}/feats.h5
      - ${out}/inputs/train.txt
      - ${out}/inputs/evaluate.txt
      - data
      - extract/encoders
      - extract/networks
      - extract/runtimes
      - train
      - pipeline/measure
    metrics:
      - ${out}/metrics.json: { cache: false }

  explain:
    cmd: coatt explain --feats "${out}/feats.h5" --model "${out}/model" --out "${out}/report.html"
    deps:
      - ${out}/feats.h5
      - ${out}/model
      - data
      - train
      - pipeline/ask
      - pipeline/output
    outs:
      - ${out}/report.html: { cache: false }
      - ${out}/report-figures: { cache: false }

plots:
  - ${out}/model/training-history.csv:
      x: epoch
      y: [loss, validation]
