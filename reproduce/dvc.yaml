# The paper's Table 1 from nothing: run `dvc repro` in this folder. It is a DVC project of its
# own, so that the demo's `dvc status` does not list these stages.
stages:
  download:
    cmd: coatt download ${download}
    outs:
      - ${download.out}/ads: { cache: false, persist: true }
      - ${download.out}/glove.6B.zip: { cache: false, persist: true }

  extract:
    cmd: extract-features --images "${download.out}/ads" --word-vectors "${download.out}/glove.6B.zip" --out work/feats.h5 ${extract}
    deps:
      - ${download.out}/ads
      - ${download.out}/glove.6B.zip
      - ../extract
    outs:
      - work/feats.h5: { cache: false, persist: true }
      - work/feats.shards: { cache: false, persist: true }

  train:
    matrix:
      row: ${rows}
      fold: [0, 1, 2, 3, 4]
    cmd: coatt reproduce --feats work/feats.h5 --out work/table --row ${item.row} --fold ${item.fold} ${train}
    deps:
      - work/feats.h5
      - ../train
    outs:
      - work/table/runs/${item.row}-${item.fold}/ranks.json: { cache: false }

  table:
    cmd: coatt reproduce --feats work/feats.h5 --out work/table ${train}
    deps:
      - work/table/runs
    outs:
      - work/table/table.md: { cache: false }
      - work/table/table.csv: { cache: false }
    plots:
      - work/table/table.png: { cache: false }
