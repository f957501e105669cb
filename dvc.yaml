# Stores and models are `persist`, since DVC would otherwise delete them before a run that could
# have gone on from them; and not `cache`d, since DVC would copy every shard.
stages:
  sample:
    cmd: coatt sample --out work/sample ${sample}
    deps:
      - data/sample.py
    outs:
      - work/sample: { cache: false, persist: true }

  extract:
    cmd: extract-features --out "${out}/feats.h5" --switch ${extract}
    deps:
      - ${extract.images}
      - extract
      - pipeline/stages/extraction.py
      - pipeline/stages/text_side.py
    outs:
      - ${out}/feats.h5: { cache: false, persist: true }
      - ${out}/feats.shards: { cache: false, persist: true }

  train:
    cmd: train-coatt --feats "${out}/feats.h5" --out "${out}/model" ${train}
    deps:
      - ${out}/feats.h5
      - train
      - pipeline/stages/training.py
    outs:
      - ${out}/model: { cache: false, persist: true }

  evaluate:
    cmd: coatt evaluate --feats "${out}/feats.h5" --metrics-out "${out}/metrics.json" ${train} ${evaluate}
    deps:
      - ${out}/feats.h5
      - train
      - pipeline/measure
    metrics:
      - ${out}/metrics.json: { cache: false }

  explain:
    cmd: coatt explain --feats "${out}/feats.h5" --model "${out}/model" --out "${out}/report.html"
    deps:
      - ${out}/feats.h5
      - ${out}/model
      - pipeline/output
    outs:
      - ${out}/report.html: { cache: false }
      - ${out}/report-figures: { cache: false }

plots:
  - ${out}/model/training-history.csv:
      x: epoch
      y: [loss, validation]
