# The paper's Table 1 from nothing: run `dvc repro` in this folder. It is a DVC project of its
# own, so that the demo's `dvc status` does not list these stages.
stages:
  download:
    cmd: coatt download --params params.yaml:download
    params: [download]
    outs:
      - ${download.out}/ads: { cache: false, persist: true }
      - ${download.out}/glove.6B.zip: { cache: false, persist: true }

  # It takes a moment, and always runs. Its lists change only when the code does, or a file that params.yaml names.
  inputs:
    cmd:
      - coatt list-inputs params.yaml:extract --code ../data --code ../extract --out work/inputs/extract.txt
      - coatt list-inputs params.yaml:train --code ../train --code ../pipeline/measure --out work/inputs/train.txt
    always_changed: true
    outs:
      - work/inputs/extract.txt: { cache: false }
      - work/inputs/train.txt: { cache: false }

  extract:
    cmd: >-
      extract-features --images "${download.out}/ads" --word-vectors "${download.out}/glove.6B.zip"
      --out work/feats.h5 --switch --params params.yaml:extract
    params: [extract]
    deps:
      - ${download.out}/ads
      - ${download.out}/glove.6B.zip
      - work/inputs/extract.txt
    outs:
      - work/feats.h5: { cache: false, persist: true }
      - work/feats.shards: { cache: false, persist: true }

  # The runs themselves lie in work/table/runs, where DVC never deletes them.
  train:
    matrix:
      row: ${rows}
      fold: [0, 1, 2, 3, 4]
    cmd: >-
      coatt reproduce --feats work/feats.h5 --out work/table --row ${item.row} --fold ${item.fold}
      --params params.yaml:train
    params: [train]
    deps:
      - work/feats.h5
      - work/inputs/train.txt
    outs:
      - work/table/latest/${item.row}-${item.fold}.txt: { cache: false }

  table:
    cmd: coatt reproduce --feats work/feats.h5 --out work/table --params params.yaml:train --params params.yaml:rows
    params: [train, rows]
    deps:
      - work/table/latest
    outs:
      - work/table/table.md: { cache: false }
      - work/table/table.csv: { cache: false }
    plots:
      - work/table/table.png: { cache: false }
